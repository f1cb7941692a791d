package api

import (
	"context"
	"time"
)

// A GPUHistorian is a [Client] that remembers how the GPUs were used in the last day.
type GPUHistorian interface {
	// GPUHistory lists the cards by host and index, including those whose workers have left.
	GPUHistory(ctx context.Context, q GPUHistoryQuery) ([]GPUHistory, error)
}

// A GPUHistoryQuery selects a part of the day.
type GPUHistoryQuery struct {
	// Since leaves out the minutes that ended before it.
	Since time.Time
}

// A GPUHistory is one card's last day. Host is as in [Worker].
type GPUHistory struct {
	Host        string `json:"host"`
	Index       int    `json:"index"`
	UUID        string `json:"uuid"`
	Name        string `json:"name"`
	MemoryTotal *int64 `json:"memory_total"`
	// Samples has an entry for each minute in which a master saw the card, the oldest first.
	Samples []GPUSample `json:"samples"`
}

// A GPUSample is the minute from Time on. Readings are null where unknown.
type GPUSample struct {
	Time time.Time `json:"time"`
	// Utilization is the mean, in percent. MemoryUsed is the most that was in use, by anyone.
	Utilization *int   `json:"utilization"`
	MemoryUsed  *int64 `json:"memory_used"`
}
