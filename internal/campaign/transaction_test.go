package campaign

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// What befalls an open transaction, by its name in the totals.
const (
	movedInTransaction = "fault: Kafka: leaders and the coordinator move in an open transaction"
	timedOut           = "fault: Kafka: zombie, until its transaction has timed out"
)

// A transaction is whichever one a transactional id has now.
type transaction struct {
	cluster *cluster
	id      string
}

// transaction returns nil unless the request adds records to one, or ends it.
func (x *brokerExchange) transaction(c *cluster) *transaction {
	if x.key != kmsg.Produce && x.key != kmsg.EndTxn {
		return nil
	}
	switch request := x.request().(type) {
	case *kmsg.EndTxnRequest:
		return &transaction{c, request.TransactionalID}
	case *kmsg.ProduceRequest:
		if request.TransactionID != nil {
			return &transaction{c, *request.TransactionID}
		}
	}
	return nil
}

func endsTransaction(x exchange) bool {
	request, ok := x.(*brokerExchange)
	return ok && request.key == kmsg.EndTxn
}

// deadline asks the broker whether the transaction is open, and when it will time out.
func (t *transaction) deadline() (_ time.Time, open bool) {
	request := kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{t.id}}
	response, err := request.RequestWith(t.cluster.world.ctx, t.cluster.plain.Broker(int(t.cluster.CoordinatorFor(t.id))))
	if err != nil { // the seed has ended
		return time.Time{}, false
	}
	state := response.TransactionStates[0]
	return time.UnixMilli(state.StartTimestamp + int64(state.TimeoutMillis)), state.State == "Ongoing"
}

// meetMove moves the leaders and the coordinator, if this write's turn has come.
func (t *transaction) meetMove() {
	c := t.cluster
	c.moving.Lock()
	defer c.moving.Unlock()
	if len(c.movesAt) == 0 {
		return
	}
	if _, open := t.deadline(); !open {
		return
	}
	if c.writes++; c.writes < c.movesAt[0] {
		return
	}
	c.movesAt = c.movesAt[1:]
	c.world.logf("leaders and coordinators move while %s is open", t.id)
	c.world.count(movedInTransaction, 1)
	c.ShufflePartitionLeaders()
	for was := c.CoordinatorFor(t.id); c.CoordinatorFor(t.id) == was; {
		c.RehashCoordinators()
	}
}

// awaitTimeout reports whether the transaction was open, and stayed so until the broker gave up on it.
func (t *transaction) awaitTimeout() bool {
	deadline, open := t.deadline()
	if !open {
		return false
	}
	for current := deadline; open && current.Equal(deadline); current, open = t.deadline() {
		t.cluster.world.pause(200 * time.Millisecond)
	}
	return time.Now().After(deadline)
}
