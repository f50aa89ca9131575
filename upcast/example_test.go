package upcast_test

import (
	"fmt"

	"github.com/reprise-stream/reprise/upcast"
)

func Example() {
	u, err := upcast.Compile(upcast.Spec{
		Versions: []upcast.Version{
			{Label: "1", Schema: upcast.Schema{Text: `{"type": "record", "name": "Order", "fields": [
				{"name": "cust", "type": "string"},
				{"name": "euros", "type": "int"}]}`}},
			{Label: "2", Schema: upcast.Schema{Text: `{"type": "record", "name": "Order", "fields": [
				{"name": "customer_id", "type": "string"},
				{"name": "cents", "type": "long"},
				{"name": "source", "type": "string", "default": "legacy"}]}`}},
		},
		To: "2",
		Migrations: []upcast.Migration{{From: "1", To: "2", Changes: upcast.Changes{
			Rename: map[string]string{"cust": "customer_id"},
			Set:    map[string]string{"cents": "event.euros * 100"},
		}}},
		Contract: &upcast.Contract{Rules: []upcast.Rule{{Name: "paid", Check: "event.cents > 0"}}},
	})
	if err != nil {
		fmt.Println(err)
		return
	}

	worker := u.NewWorker()
	for _, body := range []string{"\x04c1\x28", "\x04c2\x00", "\x04c3"} {
		result, err := worker.Apply(nil, &upcast.Event{Version: "1", Body: []byte(body)})
		if err != nil {
			fmt.Println("rejected:", err)
			continue
		}
		shown, _ := u.JSON("2", result.Out)
		fmt.Println(string(shown))
	}
	// Output:
	// {"customer_id":"c1","cents":2000,"source":"legacy"}
	// rejected: cents: not true: event.cents > 0
	// rejected: euros: the payload ends before this value does
}
