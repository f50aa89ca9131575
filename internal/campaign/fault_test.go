package campaign

import "slices"

// A service is what a run makes requests of.
type service string

const (
	kafka    service = "Kafka"
	store    service = "store"
	registry service = "registry"
)

// A mishap is what befalls a request.
type mishap string

const (
	cut         mishap = "connection cut"
	failed      mishap = "error"
	delayed     mishap = "connection cut, and the request arrives late"
	outage      mishap = "outage for the rest of the run"
	interrupted mishap = "interrupt"
	killed      mishap = "kill"
	frozen      mishap = "zombie"
)

// A fault is one kind of thing that goes wrong.
type fault struct {
	service service
	mishap  mishap
	applied bool // it strikes once a write has taken effect, and so takes only the reply
}

func (f fault) String() string {
	name := "fault: " + string(f.service) + ": " + string(f.mishap)
	if f.applied {
		name += ", after the write took effect"
	}
	return name
}

// repertoire has the mishaps of each service, as often as they are to be drawn.
var repertoire = map[service][]mishap{
	kafka:    {cut, cut, failed, failed, failed, interrupted, killed, killed, killed, frozen, frozen, frozen},
	store:    {cut, cut, cut, failed, failed, delayed, delayed, interrupted, killed, killed, killed, frozen, frozen, frozen, frozen},
	registry: {cut, cut, failed, failed, outage, killed, killed},
}

// canFollowWrite reports whether a mishap can strike between a write and its reply.
func (m mishap) canFollowWrite() bool { return m != delayed && m != outage && m != interrupted }

// faults returns every one that can be drawn.
func faults() (all []fault) {
	for s, mishaps := range repertoire {
		for _, m := range slices.Compact(slices.Clone(mishaps)) {
			if all = append(all, fault{s, m, false}); m.canFollowWrite() {
				all = append(all, fault{s, m, true})
			}
		}
	}
	return all
}

// An exchange is one request on its way to a server, and its reply.
type exchange interface {
	String() string
	writes() bool

	deliver() // to the server, whose reply is kept

	// One of these ends it for the client.
	reply() // with the server's own
	cut()   // the connection
	fail()  // with an error of a server that is in trouble
	deny()  // with an error that no client tries again after
}
