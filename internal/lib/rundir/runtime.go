package rundir

// StayReadyKey is the Envoy runtime key that, while it is 100, has the probe port answer /ready
// with 200 whatever Envoy's health is. The agent sets it during the shutdown delay.
const StayReadyKey = "lintel.stay_ready"
