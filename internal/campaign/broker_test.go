package campaign

import (
	"bufio"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ownClient is the client id of the campaign itself, which meets no faults.
const ownClient = "campaign"

// A door is a broker's listener. It stands between kfake and its clients, since kfake's own
// faults know neither who is asking, nor how to lose a reply.
type door struct {
	net.Listener
	cluster *cluster
}

func (d door) Accept() (net.Conn, error) {
	client, err := d.Listener.Accept()
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go d.relay(client, near)
	return far, nil
}

// relay takes a connection's requests one at a time, as a broker does.
func (d door) relay(client, broker net.Conn) {
	defer broker.Close()
	defer reset(client)
	for requests := bufio.NewReader(client); ; {
		frame, err := readFrame(requests)
		if err != nil {
			return
		}
		x, name := newBrokerExchange(client, broker, frame)
		if r := d.cluster.world.web.find(name, nil); r != nil {
			if t := x.transaction(d.cluster); t != nil {
				r.transaction.Store(t)
				t.meetMove()
			}
			r.serve(kafka, x)
		} else if name == ownClient {
			x.deliver()
			x.reply()
		}
		if !x.answered {
			return
		}
	}
}

func readFrame(r io.Reader) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	frame := append(size[:], make([]byte, binary.BigEndian.Uint32(size[:]))...)
	_, err := io.ReadFull(r, frame[4:])
	return frame, err
}

type brokerExchange struct {
	client, broker net.Conn
	frame, body    []byte
	key            kmsg.Key
	version        int16
	correlation    int32

	answer   []byte // nil until it has been delivered
	answered bool
}

func newBrokerExchange(client, broker net.Conn, frame []byte) (x *brokerExchange, clientID string) {
	header := kbin.Reader{Src: frame[4:]}
	x = &brokerExchange{client: client, broker: broker, frame: frame, key: kmsg.Key(header.Int16()), version: header.Int16(), correlation: header.Int32()}
	clientID, x.body = header.String(), header.Src
	return x, clientID
}

func (x *brokerExchange) String() string { return x.key.Name() }

func (x *brokerExchange) writes() bool {
	return slices.Contains([]kmsg.Key{kmsg.Produce, kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.EndTxn, kmsg.IncrementalAlterConfigs}, x.key) ||
		x.key == kmsg.CreateTopics && !x.request().(*kmsg.CreateTopicsRequest).ValidateOnly
}

func (x *brokerExchange) request() kmsg.Request {
	request, body := x.key.Request(), kbin.Reader{Src: x.body}
	if request.SetVersion(x.version); request.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	if err := request.ReadFrom(body.Src); err != nil {
		panic(err) // kmsg has written it
	}
	return request
}

func (x *brokerExchange) deliver() {
	if _, err := x.broker.Write(x.frame); err == nil {
		x.answer, _ = readFrame(x.broker) // without one, the connection is cut
	}
}

func (x *brokerExchange) reply() {
	n, err := x.client.Write(x.answer)
	x.answered = n > 0 && err == nil
}

func (*brokerExchange) cut() {} // relay does that to whatever is not answered

// fail takes care to say of an applied write only what leaves that open.
func (x *brokerExchange) fail() {
	codes := []*kerr.Error{kerr.NotLeaderForPartition, kerr.KafkaStorageError}
	switch {
	case x.answer != nil:
		codes = []*kerr.Error{kerr.RequestTimedOut, kerr.UnknownServerError}
	case x.key == kmsg.Produce:
		codes = append(codes, kerr.NotEnoughReplicas, kerr.UnknownServerError)
	case x.writes():
		codes = []*kerr.Error{kerr.CoordinatorNotAvailable, kerr.NotCoordinator, kerr.ConcurrentTransactions, kerr.UnknownServerError}
	}
	x.refuse(codes[rand.N(len(codes))].Code)
}

func (x *brokerExchange) deny() { x.refuse(kerr.TransactionalIDAuthorizationFailed.Code) }

// refuse answers with an error code, or cuts the connection if it does not know where one goes.
func (x *brokerExchange) refuse(code int16) {
	response := refusal(x.request(), code)
	if response == nil {
		return
	}
	x.answer = kbin.AppendInt32(make([]byte, 4), x.correlation)
	if response.SetVersion(x.version); response.IsFlexible() {
		x.answer = append(x.answer, 0) // no tagged fields
	}
	x.answer = response.AppendTo(x.answer)
	binary.BigEndian.PutUint32(x.answer, uint32(len(x.answer)-4))
	x.reply()
}

func refusal(request kmsg.Request, code int16) kmsg.Response {
	switch request := request.(type) {
	case *kmsg.InitProducerIDRequest:
		return &kmsg.InitProducerIDResponse{ErrorCode: code, ProducerID: -1, ProducerEpoch: -1}
	case *kmsg.EndTxnRequest:
		return &kmsg.EndTxnResponse{ErrorCode: code, ProducerID: -1, ProducerEpoch: -1}
	case *kmsg.FetchRequest:
		return &kmsg.FetchResponse{ErrorCode: code}
	case *kmsg.ProduceRequest:
		return &kmsg.ProduceResponse{Topics: each(request.Topics, func(t kmsg.ProduceRequestTopic) kmsg.ProduceResponseTopic {
			return kmsg.ProduceResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: each(t.Partitions, func(p kmsg.ProduceRequestTopicPartition) kmsg.ProduceResponseTopicPartition {
				refused := kmsg.NewProduceResponseTopicPartition()
				refused.Partition, refused.ErrorCode = p.Partition, code
				return refused
			})}
		})}
	case *kmsg.AddPartitionsToTxnRequest:
		return &kmsg.AddPartitionsToTxnResponse{Topics: each(request.Topics, func(t kmsg.AddPartitionsToTxnRequestTopic) kmsg.AddPartitionsToTxnResponseTopic {
			return kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic, Partitions: each(t.Partitions, func(p int32) kmsg.AddPartitionsToTxnResponseTopicPartition {
				return kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: p, ErrorCode: code}
			})}
		})}
	}
	return nil
}

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
