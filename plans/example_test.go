package plans_test

import (
	"fmt"
	"io/fs"
	"log"

	"github.com/reprise-stream/reprise/plans"
)

// List the schemas of one example. With [fs.Sub] and [os.CopyFS], its folder becomes a start for a plan of your own.
func Example() {
	schemas, err := fs.Glob(plans.FS, "orders/*.avsc")
	if err != nil {
		log.Panic(err)
	}
	for _, path := range schemas {
		fmt.Println(path)
	}
	// Output:
	// orders/order-v1.avsc
	// orders/order-v2.avsc
	// orders/order-v3.avsc
}
