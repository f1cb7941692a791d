package gpu

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// A driver is the opened NVML library. Only the child process has one.
type driver struct {
	library nvml.Interface
	// events is nil if the driver does not report events. watched maps the cards that are registered for them to their
	// indices.
	events  nvml.EventSet
	watched map[nvml.Device]int
	users   userNames
	version string
}

// openDriver returns the driver, or the answer that says why there is none.
func openDriver() (*driver, answer) {
	d := &driver{library: nvml.New(), watched: map[nvml.Device]int{}, users: userNames{}}
	broken := func(why string) answer { return answer{Failure: why, Broken: true} }
	switch status := d.library.Init(); status {
	case nvml.SUCCESS:
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return nil, answer{Absent: "no NVIDIA driver was found"}
	case nvml.ERROR_DRIVER_NOT_LOADED:
		// A cluster's CPU nodes often have the library too.
		if !hasNVIDIACard("/sys/bus/pci/devices") {
			return nil, answer{Absent: "the NVIDIA driver is installed but not loaded"}
		}
		return nil, broken("the NVIDIA driver is installed but not loaded, as after a kernel update; install it again")
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return nil, broken("the NVIDIA driver and its library differ in version, as after an update; restart the host")
	default:
		return nil, broken("the NVIDIA driver does not start: " + d.describe(status))
	}
	if !d.has("nvmlDeviceGetCount", "nvmlDeviceGetHandleByIndex", "nvmlDeviceGetUUID") {
		return nil, broken("the NVIDIA driver is too old to list its GPUs")
	}
	if d.has("nvmlEventSetCreate", "nvmlDeviceRegisterEvents", "nvmlEventSetWait") {
		if events, status := d.library.EventSetCreate(); status == nvml.SUCCESS {
			d.events = events
		}
	}
	d.version, _ = ask(d, "nvmlSystemGetDriverVersion", d.library.SystemGetDriverVersion)
	return d, answer{}
}

// has reports whether the library has the functions, in any of the versions that go-nvml may pick. Calling a missing
// function kills the process.
func (d *driver) has(functions ...string) bool {
	for _, function := range functions {
		versions := []string{""}
		switch function {
		case "nvmlDeviceGetCount", "nvmlDeviceGetHandleByIndex", "nvmlEventSetWait":
			versions = []string{"", "_v2"}
		case "nvmlDeviceGetComputeRunningProcesses", "nvmlDeviceGetMPSComputeRunningProcesses":
			versions = []string{"", "_v2", "_v3"}
		}
		exists := func(version string) bool { return d.library.Extensions().LookupSymbol(function+version) == nil }
		if !slices.ContainsFunc(versions, exists) {
			return false
		}
	}
	return true
}

// ask calls one of the library's functions, if the library has it.
func ask[T any](d *driver, function string, call func() (T, nvml.Return)) (value T, status nvml.Return) {
	if !d.has(function) {
		return value, nvml.ERROR_FUNCTION_NOT_FOUND
	}
	return call()
}

func (d *driver) describe(status nvml.Return) string {
	if d.has("nvmlErrorString") {
		return status.Error()
	}
	return fmt.Sprintf("error %d", int(status))
}

// These problems are faults of the hardware.
const (
	offTheBus  = "it has fallen off the bus"
	needsReset = "the driver says that it needs a reset"
)

// problem says what a failed call means for the card.
func (d *driver) problem(status nvml.Return) string {
	switch status {
	case nvml.ERROR_GPU_IS_LOST:
		return offTheBus
	case nvml.ERROR_RESET_REQUIRED:
		return needsReset
	case nvml.ERROR_NO_PERMISSION:
		return "this user may not use it"
	}
	return fmt.Sprintf("the driver answers %q for it", d.describe(status))
}

func (d *driver) read() answer {
	count, status := d.library.DeviceGetCount()
	if status != nvml.SUCCESS {
		return answer{Failure: "the NVIDIA driver cannot list its GPUs: " + d.describe(status)}
	}
	cards := make([]card, count)
	for i := range cards {
		cards[i] = d.readCard(i)
		cards[i].Failed = cards[i].Problem == offTheBus || cards[i].Problem == needsReset
	}
	d.readEvents(cards)
	return answer{Cards: cards, Driver: d.version}
}

func (d *driver) readCard(index int) card {
	c := card{Device: Device{Index: index}}
	handle, status := d.library.DeviceGetHandleByIndex(index)
	if status == nvml.SUCCESS {
		c.UUID, status = handle.GetUUID()
	}
	if status != nvml.SUCCESS {
		return card{Device: Device{Index: index, Problem: d.problem(status)}, Forbidden: status == nvml.ERROR_NO_PERMISSION}
	}
	if _, watched := d.watched[handle]; !watched && d.events != nil {
		d.watched[handle] = index
		// A card that does not support events refuses this, and is used all the same.
		_ = handle.RegisterEvents(nvml.EventTypeXidCriticalError, d.events)
	}
	d.measure(handle, &c.Device)
	d.readSensors(handle, &c.Device)
	d.readInstances(handle, &c)
	c.MPS = discountMPSServer(&c.Device, d.users.name(uint32(os.Getuid())))
	return c
}

// measure reads what a card and a MIG instance both have.
func (d *driver) measure(handle nvml.Device, into *Device) {
	if name, status := ask(d, "nvmlDeviceGetName", handle.GetName); status == nvml.SUCCESS {
		into.Name = name
	}
	// The processes are read before the memory. Memory that a process allocates between the two calls then counts as
	// used, and never as free.
	into.Processes = d.processes(handle)
	switch memory, status := ask(d, "nvmlDeviceGetMemoryInfo", handle.GetMemoryInfo); status {
	case nvml.SUCCESS:
		if memory.Total > 0 {
			into.MemoryTotal, into.MemoryFree = size(memory.Total), size(memory.Free)
		}
	case nvml.ERROR_GPU_IS_LOST, nvml.ERROR_UNKNOWN, nvml.ERROR_RESET_REQUIRED:
		into.Problem = d.problem(status)
	}
	memory, status := ask(d, "nvmlDeviceGetMemoryInfo_v2", handle.GetMemoryInfo_v2)
	if status == nvml.SUCCESS && memory.Reserved < memory.Total {
		into.MemoryReserved = int64(memory.Reserved)
	}
	rates, status := ask(d, "nvmlDeviceGetUtilizationRates", handle.GetUtilizationRates)
	if status == nvml.SUCCESS && rates.Gpu <= 100 {
		into.Utilization = new(int(rates.Gpu))
	}
}

// processes lists the compute processes on a device. Some drivers put MPS clients only in a separate list, and some in
// both lists.
func (d *driver) processes(handle nvml.Device) (all []Process) {
	listed, _ := ask(d, "nvmlDeviceGetComputeRunningProcesses", handle.GetComputeRunningProcesses)
	clients, _ := ask(d, "nvmlDeviceGetMPSComputeRunningProcesses", handle.GetMPSComputeRunningProcesses)
	for _, p := range append(listed, clients...) {
		if !slices.ContainsFunc(all, func(known Process) bool { return known.PID == int(p.Pid) }) {
			all = append(all, d.users.describe(int(p.Pid), size(p.UsedGpuMemory)))
		}
	}
	return all
}

func (d *driver) readSensors(handle nvml.Device, into *Device) {
	if d.has("nvmlDeviceGetTemperature") {
		if degrees, status := handle.GetTemperature(nvml.TEMPERATURE_GPU); status == nvml.SUCCESS {
			into.Temperature = new(int(degrees))
		}
	}
	if milliwatts, status := ask(d, "nvmlDeviceGetPowerUsage", handle.GetPowerUsage); status == nvml.SUCCESS {
		into.Power = new(math.Round(float64(milliwatts) / 1000))
	}
	switch mode, status := ask(d, "nvmlDeviceGetComputeMode", handle.GetComputeMode); {
	case status != nvml.SUCCESS || mode == nvml.COMPUTEMODE_DEFAULT:
	case mode == nvml.COMPUTEMODE_PROHIBITED:
		into.Problem = "its compute mode is Prohibited"
	default:
		into.Exclusive = true
	}
}

func (d *driver) readInstances(handle nvml.Device, c *card) {
	if !d.has("nvmlDeviceGetMigMode", "nvmlDeviceGetMaxMigDeviceCount", "nvmlDeviceGetMigDeviceHandleByIndex") {
		return
	}
	if mode, _, status := handle.GetMigMode(); status != nvml.SUCCESS || mode != nvml.DEVICE_MIG_ENABLE {
		return
	}
	c.Partitioned = true
	places, _ := handle.GetMaxMigDeviceCount()
	for place := range places {
		instance, status := handle.GetMigDeviceHandleByIndex(place)
		if status != nvml.SUCCESS {
			continue
		}
		device := c.identity()
		device.MIG = true
		device.Temperature = c.Temperature
		device.UUID, status = instance.GetUUID()
		if status == nvml.SUCCESS {
			d.measure(instance, &device)
			discountMPSServer(&device, d.users.name(uint32(os.Getuid())))
			c.Instances = append(c.Instances, device)
		}
	}
}

// readEvents takes the Xid errors that have queued up, without waiting.
func (d *driver) readEvents(cards []card) {
	const mostAtOnce = 64
	for i := 0; d.events != nil && i < mostAtOnce; i++ {
		event, status := d.events.Wait(0)
		if status != nvml.SUCCESS {
			return
		}
		index, watched := d.watched[event.Device]
		fatal := event.EventType == nvml.EventTypeXidCriticalError && hardwareFaults[event.EventData] != ""
		if fatal && watched && index < len(cards) {
			cards[index].Xid = event.EventData
		}
	}
}

// size turns NVML's "not available", which is all ones, into nil.
func size(bytes uint64) *int64 {
	if bytes > math.MaxInt64 {
		return nil
	}
	return new(int64(bytes))
}

// hardwareFaults holds the Xids for which NVIDIA's Xid catalogue advises resetting the card or restarting the machine.
// The other Xids are routine, or end only the program that caused them. Xid 109 (a context switch timeout) is left out
// although the catalogue advises a reset: a program can cause it, and would then get one card after another set aside.
var hardwareFaults = map[uint64]string{
	46:  "a stop of all processing",
	48:  "a double-bit ECC error",
	62:  "a halt of its microcontroller",
	64:  "a failure to remap bad memory",
	74:  "an NVLink error",
	79:  "a fall off the bus",
	95:  "an uncontained memory error",
	110: "a security fault",
	119: "a timeout of its GSP firmware",
	120: "an error in its GSP firmware",
	136: "a failure to train a link",
	140: "an unrecovered ECC error",
	143: "a failure to initialise",
	151: "a failure to rotate its keys",
	155: "an NVLink error",
	156: "the retirement of a faulty part",
	158: "a fatal timeout",
}

// hasNVIDIACard reports whether a folder of PCI devices, as in sysfs, holds a GPU of NVIDIA's.
func hasNVIDIACard(dir string) bool {
	const nvidia, displayController = "0x10de", "0x03"
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		vendor, _ := os.ReadFile(filepath.Join(dir, entry.Name(), "vendor"))
		class, _ := os.ReadFile(filepath.Join(dir, entry.Name(), "class"))
		if strings.TrimSpace(string(vendor)) == nvidia && strings.HasPrefix(string(class), displayController) {
			return true
		}
	}
	return false
}
