package campaign

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-stream/reprise/internal/campaign/model"
)

// A run stands for one process. Its name is in every request that it makes: as Kafka's
// client id, as the bucket, and as the start of the registry's path.
type run struct {
	*actor
	name   string
	cancel context.CancelFunc
	began  time.Time

	ended    chan struct{} // closed once err is set
	err      error
	stalled  chan struct{} // closed when it is frozen, which happens once at most
	dozed    bool          // set before that, if it froze for being drowsy
	thawed   chan struct{}
	underWay chan struct{} // closed at its first few writes, when it is time for a zombie to wake

	transaction atomic.Pointer[transaction] // the last that it wrote to

	mu      sync.Mutex
	dice    model.Dice
	writes  int
	wakesAt int
	struck  bool
	dead    bool
	down    service
}

// serve sees an exchange through, unless a fault strikes it.
//
// A run cannot really be killed inside a process. But from then on none of its writes
// reaches a server, so it cleans nothing up, and what it goes on to report is ignored.
func (r *run) serve(s service, x exchange) {
	r.awaitThaw()
	r.count("requests: "+string(s), 1)
	f, dead := r.draw(s, x)
	if dead && x.writes() {
		x.deny()
		return
	}
	if f.applied {
		x.deliver()
	}
	switch f.mishap {
	case cut:
		x.cut()
	case failed, outage:
		x.fail()
	case delayed:
		r.stragglers.Go(func() {
			time.Sleep(300 * time.Millisecond)
			x.deliver()
		})
		x.cut()
	case killed:
		r.cancel()
		x.deny()
	case interrupted:
		r.cancel()
		fallthrough
	default:
		if r.awaitThaw(); !f.applied {
			x.deliver()
		}
		r.awaitThaw()
		x.reply()
	}
}

// draw returns the fault that strikes an exchange, if any, and whether the run was dead before.
func (r *run) draw(s service, x exchange) (f fault, dead bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if x.writes() {
		if r.writes++; r.writes == r.wakesAt {
			close(r.underWay)
		}
	}
	if r.dead || closed(r.ended) {
		return f, true
	}
	if r.down == s {
		return fault{s, outage, false}, false
	}
	f = fault{service: s, mishap: model.Pick(r.dice, repertoire[s]...)}
	late := 55
	if s == registry { // its writes are so few that a kind of fault could go missing by chance
		late = 80
	}
	f.applied = x.writes() && f.mishap.canFollowWrite() && r.dice.Percent(late)
	if endsTransaction(x) && !closed(r.stalled) && r.drowsy.Swap(false) {
		f, r.dozed = fault{s, frozen, false}, true
	} else if f.mishap == frozen && closed(r.stalled) || f.mishap == delayed && !x.writes() || !r.unlucky(r.dice, s, x) {
		return fault{}, false
	}
	r.struck = true
	r.count(f.String(), 1)
	r.logf("%s: %v, at %v", r.name, f, x)
	switch f.mishap {
	case killed:
		r.dead = true
	case frozen:
		close(r.stalled)
	case outage:
		r.down = s
	default:
	}
	return f, false
}

// awaitThaw holds all of a zombie's requests and replies.
func (r *run) awaitThaw() {
	if closed(r.stalled) {
		<-r.thawed
	}
}

// thawAfter wakes a zombie once its successor is under way. A successor may be waiting for it,
// so there is a limit.
func (r *run) thawAfter(successor *run) {
	select {
	case <-successor.underWay:
	case <-successor.ended:
	case <-time.After(time.Second):
	}
	r.thaw()
}

// oversleep holds a zombie, and reports true, if it has a transaction that can be left to time out.
func (r *run) oversleep() bool {
	t := r.transaction.Load()
	if t == nil || !t.awaitTimeout() {
		return false
	}
	r.logf("%s has slept until %s timed out", r.name, t.id)
	r.count(timedOut, 1)
	return true
}

func (r *run) thaw() {
	r.logf("%s wakes", r.name)
	close(r.thawed)
}

func (r *run) fate() (writes int, struck, dead bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writes, r.struck, r.dead
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
