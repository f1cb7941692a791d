package gpu

import (
	"fmt"
	"math"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// A driver is NVML, opened. Only the child has one.
type driver struct {
	library nvml.Interface
	symbols map[string]bool
	// events is nil if the driver has none. watched holds the cards that it
	// covers, by their index.
	events  nvml.EventSet
	watched map[nvml.Device]int
	users   userNames
}

// openDriver returns the driver, or why there is none.
func openDriver() (d *driver, absent string) {
	d = &driver{library: nvml.New(), symbols: map[string]bool{}, watched: map[nvml.Device]int{}, users: userNames{}}
	switch status := d.library.Init(); status {
	case nvml.SUCCESS:
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return nil, "no NVIDIA driver was found"
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return nil, "the NVIDIA driver is installed but not loaded"
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return nil, "the NVIDIA driver and its library differ in version, as after an update; restart the host"
	default:
		return nil, "the NVIDIA driver does not start: " + d.describe(status)
	}
	if !d.has("nvmlDeviceGetCount", "nvmlDeviceGetHandleByIndex", "nvmlDeviceGetUUID") {
		return nil, "the NVIDIA driver is too old to list its GPUs"
	}
	if d.has("nvmlEventSetCreate", "nvmlDeviceRegisterEvents", "nvmlEventSetWait") {
		if events, status := d.library.EventSetCreate(); status == nvml.SUCCESS {
			d.events = events
		}
	}
	return d, ""
}

// has reports whether the library has the functions, in any of the versions
// that go-nvml picks among. Calling one that it lacks kills the process.
func (d *driver) has(functions ...string) bool {
	for _, function := range functions {
		found, asked := d.symbols[function]
		if !asked {
			versions := []string{""}
			switch function {
			case "nvmlDeviceGetCount", "nvmlDeviceGetHandleByIndex", "nvmlEventSetWait":
				versions = []string{"", "_v2"}
			case "nvmlDeviceGetComputeRunningProcesses":
				versions = []string{"", "_v2", "_v3"}
			}
			found = slices.ContainsFunc(versions, func(version string) bool {
				return d.library.Extensions().LookupSymbol(function+version) == nil
			})
			d.symbols[function] = found
		}
		if !found {
			return false
		}
	}
	return true
}

func (d *driver) describe(status nvml.Return) string {
	if d.has("nvmlErrorString") {
		return status.Error()
	}
	return fmt.Sprintf("error %d", int(status))
}

// problem says what a failed call means for the card.
func (d *driver) problem(status nvml.Return) string {
	switch status {
	case nvml.ERROR_GPU_IS_LOST:
		return "it has fallen off the bus"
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
	}
	d.readEvents(cards)
	return answer{Cards: cards}
}

func (d *driver) readCard(index int) card {
	c := card{Device: Device{Index: index}}
	handle, status := d.library.DeviceGetHandleByIndex(index)
	if status == nvml.SUCCESS {
		c.UUID, status = handle.GetUUID()
	}
	if status != nvml.SUCCESS {
		c.UUID, c.Problem, c.Forbidden = "", d.problem(status), status == nvml.ERROR_NO_PERMISSION
		return c
	}
	if _, watched := d.watched[handle]; !watched && d.events != nil {
		d.watched[handle] = index
		// Cards that have no events refuse, and are used all the same.
		_ = handle.RegisterEvents(nvml.EventTypeXidCriticalError, d.events)
	}
	d.measure(handle, &c.Device)
	d.readSensors(handle, &c.Device)
	d.readInstances(handle, &c)
	return c
}

// measure reads what a card and a MIG instance both have.
func (d *driver) measure(handle nvml.Device, into *Device) {
	if d.has("nvmlDeviceGetName") {
		if name, status := handle.GetName(); status == nvml.SUCCESS {
			into.Name = name
		}
	}
	// Processes come first: memory that one takes between the two calls then
	// counts as used, and never as free.
	if d.has("nvmlDeviceGetComputeRunningProcesses") {
		processes, _ := handle.GetComputeRunningProcesses()
		for _, p := range processes {
			into.Processes = append(into.Processes, d.users.describe(int(p.Pid), size(p.UsedGpuMemory)))
		}
	}
	if d.has("nvmlDeviceGetMemoryInfo") {
		switch memory, status := handle.GetMemoryInfo(); status {
		case nvml.SUCCESS:
			if memory.Total > 0 {
				into.MemoryTotal, into.MemoryFree = size(memory.Total), size(memory.Free)
			}
		case nvml.ERROR_GPU_IS_LOST, nvml.ERROR_UNKNOWN, nvml.ERROR_RESET_REQUIRED:
			into.Problem = d.problem(status)
		}
	}
	if d.has("nvmlDeviceGetUtilizationRates") {
		if rates, status := handle.GetUtilizationRates(); status == nvml.SUCCESS && rates.Gpu <= 100 {
			into.Utilization = new(int(rates.Gpu))
		}
	}
}

func (d *driver) readSensors(handle nvml.Device, into *Device) {
	if d.has("nvmlDeviceGetTemperature") {
		if degrees, status := handle.GetTemperature(nvml.TEMPERATURE_GPU); status == nvml.SUCCESS {
			into.Temperature = new(int(degrees))
		}
	}
	if d.has("nvmlDeviceGetPowerUsage") {
		if milliwatts, status := handle.GetPowerUsage(); status == nvml.SUCCESS {
			into.Power = new(math.Round(float64(milliwatts) / 1000))
		}
	}
	if d.has("nvmlDeviceGetComputeMode") {
		switch mode, status := handle.GetComputeMode(); {
		case status != nvml.SUCCESS || mode == nvml.COMPUTEMODE_DEFAULT:
		case mode == nvml.COMPUTEMODE_PROHIBITED:
			into.Problem = "its compute mode is Prohibited"
		default:
			into.Exclusive = true
		}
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
		device.Temperature = c.Temperature
		if device.UUID, status = instance.GetUUID(); status == nvml.SUCCESS {
			d.measure(instance, &device)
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
		if watched && index < len(cards) && event.EventType == nvml.EventTypeXidCriticalError && !programsFault(event.EventData) {
			cards[index].Xid = event.EventData
		}
	}
}

// programsFault reports whether an Xid comes from a program's own mistake, such
// as a bad address, and leaves the card sound.
func programsFault(xid uint64) bool {
	return slices.Contains([]uint64{13, 31, 43, 45, 68, 109}, xid)
}

// size turns NVML's "not available", which is all ones, into nil.
func size(bytes uint64) *int64 {
	if bytes > math.MaxInt64 {
		return nil
	}
	return new(int64(bytes))
}
