"""The sentinel and its worker: wiring, supervision and the control socket."""
