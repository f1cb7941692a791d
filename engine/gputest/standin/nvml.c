// A stand-in for libnvidia-ml.so.1, for tests. FOLDER holds "state", which
// package gputest writes, and one link "held.DEVICE.PID" per allocation, whose
// target is its size. The functions are for one thread at a time.
#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, TIMEOUT = 10, LOST = 15 };
enum { MISMATCH = 18, WRONG_VERSION = 25 };
enum { CARDS = 128, PLACES = 8, PROCESSES = 256, XIDS = 256 };
// No process has an id this high: the kernel's limit is 2^22.
enum { FOREIGN_PIDS = 1 << 23 };

typedef unsigned long long bytes;
typedef struct { unsigned pid; bytes used; unsigned gpu_instance, compute_instance; } process;
typedef struct {
	bytes total, used, reserved;
	int owner, utilization, exclusive, unsupported, instances, failure, mps_server, faulty, unlisted;
	char name[64];
} card;

static card cards[CARDS];
static struct { int card, number; } xids[XIDS];
static int card_count, xid_count, xids_told;
static int start_milliseconds, mismatch, foreign_pids, reversed;

// A handle points to devices[card][0] for a card, and to a later place for a
// MIG instance.
static char devices[CARDS][PLACES];
typedef char *device;
static int number_of(device d) { return d - devices[0]; }
static int index_of(device d) { return number_of(d) / PLACES; }
static int place_of(device d) { return number_of(d) % PLACES; }

static void load(void) {
	char line[256];
	FILE *state = fopen(FOLDER "/state", "re");
	card_count = xid_count = 0;
	while (state && fgets(line, sizeof line, state)) {
		card c;
		while (strcmp(line, "hang\n") == 0) pause();
		sscanf(line, "driver %d %d %d %d", &start_milliseconds, &mismatch, &foreign_pids, &reversed);
		if (card_count < CARDS && sscanf(line, "card %llu %llu %llu %d %d %d %d %d %d %d %d %d %63[^\n]",
				&c.total, &c.used, &c.reserved, &c.owner, &c.utilization, &c.exclusive, &c.unsupported, &c.instances, &c.failure,
				&c.mps_server, &c.faulty, &c.unlisted, c.name) == 13)
			cards[card_count++] = c;
		if (xid_count < XIDS && sscanf(line, "xid %d %d", &xids[xid_count].card, &xids[xid_count].number) == 2)
			xid_count++;
	}
	if (state) fclose(state);
}

// CARD declares c, the card of a device, or returns its failure.
#define CARD(d) load(); card *c = &cards[index_of(d)]; if (c->failure) return c->failure
#define SENSOR(d) CARD(d); if (c->unsupported) return NOT_SUPPORTED

static int alive(unsigned pid) {
	char text[512];
	snprintf(text, sizeof text, "/proc/%u/stat", pid);
	FILE *stat = fopen(text, "re");
	if (!stat) return 0;
	char *end = fgets(text, sizeof text, stat) ? strrchr(text, ')') : NULL;
	fclose(stat);
	return end && end[2] != 'Z';
}

static unsigned list_processes(device d, process *found) {
	card *c = &cards[index_of(d)];
	unsigned n = 0, pid;
	int number;
	if (c->used && place_of(d) == 0) found[n++] = (process){c->owner, c->used, -1, -1};
	if (c->mps_server) found[n++] = (process){c->mps_server, 28 << 20, -1, -1};
	DIR *folder = opendir(FOLDER);
	for (struct dirent *e; folder && n < PROCESSES && (e = readdir(folder));) {
		char size[32] = "";
		if (sscanf(e->d_name, "held.%d.%u", &number, &pid) != 2 || number != number_of(d)) continue;
		if (!alive(pid))
			unlinkat(dirfd(folder), e->d_name, 0);
		else if (readlinkat(dirfd(folder), e->d_name, size, sizeof size - 1) > 0)
			found[n++] = (process){pid, strtoull(size, NULL, 10), -1, -1};
	}
	if (folder) closedir(folder);
	return n;
}

static bytes total_of(device d) {
	card *c = &cards[index_of(d)];
	return place_of(d) ? c->total / c->instances : c->total;
}

static bytes reserved_of(device d) { return place_of(d) ? 0 : cards[index_of(d)].reserved; }

static bytes free_of(device d, unsigned except_pid) {
	process found[PROCESSES];
	bytes left = total_of(d) - reserved_of(d);
	for (unsigned n = list_processes(d, found); n--;)
		if (found[n].pid != except_pid) left -= found[n].used < left ? found[n].used : left;
	return left;
}

int nvmlSystemGetDriverVersion(char *version, unsigned length) {
	snprintf(version, length, "1.2.3");
	return OK;
}

int nvmlInit_v2(void) {
	load();
	for (int waited = 0; waited < start_milliseconds; waited += 20) {
		usleep(20000);
		load();
	}
	xids_told = xid_count;
	return mismatch ? MISMATCH : OK;
}

int nvmlShutdown(void) { return OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { load(); *count = card_count; return OK; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, device *d) {
	if (index >= CARDS) return INVALID;
	CARD(*d = devices[index]);
	return OK;
}

int nvmlDeviceGetUUID(device d, char *uuid, unsigned size) {
	CARD(d);
	int place = place_of(d);
	snprintf(uuid, size, "%s-%08x-0000-4000-8000-%012x", place ? "MIG" : "GPU", index_of(d), place ? place - 1 : 0);
	return OK;
}

int nvmlDeviceGetMemoryInfo(device d, bytes total_free_used[3]) {
	SENSOR(d);
	total_free_used[0] = total_of(d);
	total_free_used[1] = free_of(d, 0);
	total_free_used[2] = total_free_used[0] - total_free_used[1];
	return OK;
}

#ifndef AGED
const char *nvmlErrorString(int status) { return status == LOST ? "GPU is lost" : "Unknown Error"; }

typedef struct { unsigned version; bytes total, reserved, free, used; } memory_v2;

int nvmlDeviceGetMemoryInfo_v2(device d, memory_v2 *m) {
	SENSOR(d);
	if (m->version != (sizeof *m | 2 << 24)) return WRONG_VERSION;
	m->total = total_of(d);
	m->reserved = reserved_of(d);
	m->free = free_of(d, 0);
	m->used = m->total - m->reserved - m->free;
	return OK;
}

int nvmlDeviceGetName(device d, char *name, unsigned size) {
	CARD(d);
	snprintf(name, size, "%s%s", c->name, place_of(d) ? " MIG" : "");
	return OK;
}

int nvmlDeviceGetUtilizationRates(device d, unsigned gpu_memory[2]) {
	SENSOR(d);
	gpu_memory[0] = gpu_memory[1] = c->utilization;
	return c->instances ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetTemperature(device d, int sensor, unsigned *degrees) { SENSOR(d); *degrees = 35 + c->utilization / 3; return OK; }
int nvmlDeviceGetPowerUsage(device d, unsigned *milliwatts) { SENSOR(d); *milliwatts = 30000 + 2500 * c->utilization; return OK; }
int nvmlDeviceGetComputeMode(device d, int *mode) { CARD(d); *mode = c->exclusive ? 3 : 0; return OK; }
int nvmlDeviceGetMigMode(device d, unsigned *now, unsigned *next) { CARD(d); *now = *next = c->instances > 0; return OK; }
int nvmlDeviceGetMaxMigDeviceCount(device d, unsigned *count) { *count = PLACES - 1; return OK; }

int nvmlDeviceGetMigDeviceHandleByIndex(device d, unsigned index, device *instance) {
	CARD(d);
	*instance = d + 1 + index;
	return (int)index < c->instances ? OK : NOT_FOUND;
}

// Under MPS the server has the card's one context, and the others are its clients.
static int tell_processes(device d, int clients, unsigned *count, process *out) {
	CARD(d);
	process found[PROCESSES];
	unsigned room = *count, all = c->unlisted ? 0 : list_processes(d, found);
	*count = 0;
	for (unsigned i = 0; i < all; i++) {
		if (clients != (c->mps_server && (int)found[i].pid != c->mps_server)) continue;
		if (foreign_pids) found[i].pid += FOREIGN_PIDS;
		if (*count < room) out[*count] = found[i];
		++*count;
	}
	return *count > room ? TOO_SMALL : OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(device d, unsigned *n, process *out) { return tell_processes(d, 0, n, out); }
int nvmlDeviceGetMPSComputeRunningProcesses_v3(device d, unsigned *n, process *out) { return tell_processes(d, 1, n, out); }

typedef struct { device device; bytes type, data; unsigned gpu_instance, compute_instance; } event;
enum { XID_EVENT = 8 };

int nvmlEventSetCreate(void **set) { *set = xids; return OK; }
int nvmlDeviceRegisterEvents(device d, bytes types, void *set) { return OK; }

int nvmlEventSetWait_v2(void *set, event *e, unsigned milliseconds) {
	load();
	if (xids_told >= xid_count) return TIMEOUT;
	*e = (event){devices[xids[xids_told].card], XID_EVENT, xids[xids_told].number, -1, -1};
	xids_told++;
	return OK;
}
#endif

// named returns the device that an entry of CUDA_VISIBLE_DEVICES names, or NULL.
static device named(const char *id) {
	unsigned index = CARDS, instance = -1;
	if (id && sscanf(id, "MIG-%x-0000-4000-8000-%x", &index, &instance) != 2 && sscanf(id, "GPU-%x", &index) != 1) {
		if (sscanf(id, "%u", &index) == 1 && reversed) index = card_count - 1 - index;
	}
	return index < (unsigned)card_count && instance + 1 < PLACES ? &devices[index][instance + 1] : NULL;
}

// hold sets what a process has on a device, and returns 0 unless that much is not free.
static int hold(device d, unsigned pid, bytes wanted) {
	char size[32], link[4096];
	snprintf(size, sizeof size, "%llu", wanted);
	snprintf(link, sizeof link, "%s/held.%d.%d", FOLDER, number_of(d), pid);
	int lock = open(FOLDER, O_RDONLY);
	flock(lock, LOCK_EX);
	int failed = wanted > free_of(d, pid) || symlink(size, FOLDER "/new") || rename(FOLDER "/new", link);
	close(lock);
	return failed;
}

// main is the program "alloc MIB [GPU]". As the MPS server it waits for the end of its input.
int main(int argc, char **argv) {
	if (strstr(argv[0], "/nvidia-cuda-mps-server")) return getchar() != EOF;
	load();
	device d = named(argc > 2 ? argv[2] : getenv("CUDA_VISIBLE_DEVICES"));
	if (argc < 2 || !d) {
		fputs("RuntimeError: No CUDA GPUs are available\n", stderr);
		return 2;
	}
	if (cards[index_of(d)].faulty) {
		fputs("RuntimeError: CUDA error: unspecified launch failure\n", stderr);
		return 1;
	}
	bytes wanted = strtoull(argv[1], NULL, 10) << 20;
	if (hold(d, getppid(), wanted)) {
		fprintf(stderr, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate %llu.00 MiB\n", wanted >> 20);
		return 1;
	}
	return 0;
}
