// The benchmark's merge by MPI_Reduce. Usage: reduce DIR PIXELS
// Rank 0 prints the seconds taken, and the last carried value as a check.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Pixels go a band at a time, so that 96 ranks fit in memory.
enum { CARRIED = 6, PLANES = 8, BAND = 1 << 16, HEADER = 1024 };

typedef struct {
	float planes[CARRIED];
	int rank;
} Winner;

static void contest(void *in, void *inout, int *count, MPI_Datatype *type) {
	Winner *a = in, *b = inout;
	(void)type;
	for (int i = 0; i < *count; i++)
		if (a[i].planes[0] > b[i].planes[0] || (a[i].planes[0] == b[i].planes[0] && a[i].rank < b[i].rank))
			b[i] = a[i];
}

int main(int argc, char **argv) {
	static const char *names[PLANES] = {"mip", "psi", "theta", "phi", "defocus", "pixel_size", "sum", "squares"};
	static float band[BAND];
	static Winner own[BAND], best[BAND];
	static double terms[2 * BAND], sums[2 * BAND];
	int rank, files[PLANES];
	MPI_Datatype winner;
	MPI_Op op;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Type_contiguous(sizeof(Winner), MPI_BYTE, &winner);
	MPI_Type_commit(&winner);
	MPI_Op_create(contest, 1, &op);
	for (int k = 0; k < PLANES; k++) {
		char path[4096];
		snprintf(path, sizeof path, "%s/%d/%s.mrc", argv[1], rank, names[k]);
		files[k] = open(path, O_RDONLY);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	double start = MPI_Wtime();
	for (long first = 0; first < atol(argv[2]); first += BAND) {
		for (int k = 0; k < PLANES; k++) {
			if (pread(files[k], band, sizeof band, HEADER + 4 * first) != sizeof band)
				MPI_Abort(MPI_COMM_WORLD, 1);
			for (int i = 0; i < BAND; i++)
				if (k < CARRIED)
					own[i].planes[k] = band[i], own[i].rank = rank;
				else
					terms[(k - CARRIED) * BAND + i] = band[i];
		}
		MPI_Reduce(own, best, BAND, winner, op, 0, MPI_COMM_WORLD);
		MPI_Reduce(terms, sums, 2 * BAND, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("%f %.9g\n", MPI_Wtime() - start, best[BAND - 1].planes[CARRIED - 1]);
	return MPI_Finalize();
}
