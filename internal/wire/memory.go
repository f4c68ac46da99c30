package wire

// ComputeBytes estimates the memory that computing the run's gradients takes on so many threads. Shards do not count, since they can spool.
func (r *Run) ComputeBytes(threads int) (bytes int) {
	for _, m := range r.Members {
		_, engine := m.Bytes(max(threads/len(r.Members), 1))
		bytes += engine + 4*m.SumSize()
		if r.Replicas > 0 {
			bytes += 4 * (m.Rule.Vectors() + 1) * m.Size()
		}
	}
	return bytes
}

// WorkerBytes is ComputeBytes and what a worker is sent.
func (r *Run) WorkerBytes(threads int) int {
	if r.Peers { // it keeps the states and a total, and its own sum has room for a recall
		return r.ComputeBytes(threads) + 4*4*r.StateSize()
	}
	return r.ComputeBytes(threads) + 4*r.Room()
}
