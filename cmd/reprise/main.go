// Command reprise archives Kafka topics and replays them, exactly once.
package main

import (
	"os"

	"github.com/reprise-stream/reprise/cmd/reprise/app"
)

func main() { os.Exit(app.Main()) }
