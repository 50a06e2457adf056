package host

// Two errors with which a handler of Paddock's own says more of its call than that it failed.
// Neither counts once it is wrapped, since it then came from another handler's work.
type (
	// InputError is input that passed its schema and still cannot be used. Nothing was done, so the call is refused.
	InputError struct{ Err error }
	// DeliveryError is the loss of an answer. The call has succeeded all the same.
	DeliveryError struct{ Err error }
)

func (e InputError) Error() string    { return e.Err.Error() }
func (e DeliveryError) Error() string { return e.Err.Error() }
