package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/properties"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/security"
)

const connections = "Connections:"

func sourceFlags() []cli.Flag {
	return []cli.Flag{
		list(&cli.StringSliceFlag{Name: "brokers", Aliases: []string{"b"}, Category: connections, Usage: "Kafka's `HOST:PORT`, with commas between several [$REPRISE_BROKERS]"}),
		&cli.StringFlag{Name: "registry", Category: connections, Usage: "the schema registry's `URL`: Confluent's, Apicurio's, or glue://REGION/REGISTRY [$REPRISE_REGISTRY]"},
		&cli.StringFlag{Name: "command-config", Aliases: []string{"F"}, Category: connections, Usage: "a `FILE` of Java or librdkafka client properties, for TLS and logins [$REPRISE_COMMAND_CONFIG]"},
		list(&cli.StringSliceFlag{Name: "property", Aliases: []string{"X"}, Category: connections, Usage: "a client property as `KEY=VALUE`, over the file's; repeat it for several [$REPRISE_PROPERTY]"}),
	}
}

func targetFlags() []cli.Flag {
	return []cli.Flag{
		list(&cli.StringSliceFlag{Name: "target-brokers", Category: connections, Usage: "the target's `HOST:PORT`, if not --brokers [$REPRISE_TARGET_BROKERS]"}),
		&cli.StringFlag{Name: "target-registry", Category: connections, Usage: "the target's registry `URL`, if not --registry [$REPRISE_TARGET_REGISTRY]"},
		&cli.StringFlag{Name: "target-command-config", Category: connections, Usage: "the target's `FILE` of properties, in place of all the source's [$REPRISE_TARGET_COMMAND_CONFIG]"},
		list(&cli.StringSliceFlag{Name: "target-property", Category: connections, Usage: "a `KEY=VALUE` for the target alone; repeat it for several [$REPRISE_TARGET_PROPERTY]"}),
	}
}

// targetRegistryFlags are for a command that writes nothing, and whose plan may take a schema from the target.
func targetRegistryFlags() []cli.Flag {
	return slices.DeleteFunc(targetFlags(), func(f cli.Flag) bool { return f.Names()[0] == "target-brokers" })
}

// cluster reads the connection flags that start with prefix: "" or "target-".
// An address that the target leaves empty is the source's.
func (in *invocation) cluster(c *cli.Context, prefix string) (engine.Cluster, error) {
	own, err := in.connection(c, prefix)
	if err != nil {
		return engine.Cluster{}, err
	}
	address := own.registry
	if prefix != "" {
		source, err := in.connection(c, "")
		if err != nil {
			return engine.Cluster{}, err
		}
		address = cmp.Or(address, source.registry)
		if own.borrowsLogin(source) {
			in.console.logger().Warn("the target is another server, and is sent the source's credentials; to prevent that, pass --target-command-config")
		}
		own.properties = properties.Merge(own.inheritance(source), own.properties)
	}
	// The library makes the same checks, but cannot say on which line a mistake is.
	values := own.properties.Values()
	if _, err = security.ForKafka(values); err == nil && address != "" {
		_, err = registry.New(registry.Config{URL: address, Properties: values})
	}
	return engine.Cluster{Brokers: own.brokers, Registry: own.registry, Properties: values}, own.properties.Locate(err)
}

// A connection is what the user said about one side, the source or the target.
type connection struct {
	brokers    []string
	registry   string
	properties properties.Set
	hasFile    bool
}

// connection prefers the command line to the environment, and within each, an
// address of its own to one among the properties.
func (in *invocation) connection(c *cli.Context, prefix string) (conn *connection, err error) {
	var file properties.Set
	path := cmp.Or(c.String(prefix+"command-config"), in.variable(prefix+"command-config"))
	if path != "" {
		if file, err = properties.Load(path); err != nil {
			return nil, err
		}
	}
	lines := strings.FieldsFunc(in.variable(prefix+"property"), func(r rune) bool { return r == '\n' || r == '\r' })
	exported, err := properties.Pairs(variableName(prefix+"property"), lines)
	if err != nil {
		return nil, err
	}
	flagged, err := properties.Pairs("--"+prefix+"property", c.StringSlice(prefix+"property"))
	if err != nil {
		return nil, err
	}
	all := properties.Merge(file, exported, flagged)
	if err := all.Resolve(in.getenv); err != nil {
		return nil, err
	}
	typed := maps.Clone(all)
	maps.DeleteFunc(typed, func(key string, entry properties.Entry) bool {
		return entry.Origin != flagged[key].Origin && (entry.Origin != file[key].Origin || !c.IsSet(prefix+"command-config"))
	})
	brokers := cmp.Or(strings.Join(c.StringSlice(prefix+"brokers"), ","), strings.Join(typed.Brokers(), ","),
		in.variable(prefix+"brokers"), strings.Join(all.Brokers(), ","))
	return &connection{
		brokers:    splitCommas([]string{brokers}),
		registry:   cmp.Or(c.String(prefix+"registry"), typed.Registry(), in.variable(prefix+"registry"), all.Registry()),
		properties: all,
		hasFile:    path != "",
	}, nil
}

// inheritance returns the source's properties that the target starts from. With a
// file of its own, those are only what it needs to share the source's registry.
func (t *connection) inheritance(source *connection) properties.Set {
	if !t.hasFile {
		return source.properties
	}
	if source.registry == "" || t.otherRegistry(source) {
		return nil
	}
	return source.properties.OfRegistry()
}

func (t *connection) otherRegistry(source *connection) bool {
	return source.registry != "" && t.registry != "" && t.registry != source.registry
}

// borrowsLogin reports whether a secret that was given for one server goes to another.
func (t *connection) borrowsLogin(source *connection) bool {
	if t.hasFile || len(t.properties) > 0 {
		return false
	}
	values := source.properties.Values()
	if len(source.brokers) > 0 && len(t.brokers) > 0 && !slices.Equal(source.brokers, t.brokers) {
		if kafka, err := security.ForKafka(values); err == nil && kafka.SASL != nil && !kafka.IAM {
			return true
		}
	}
	if !t.otherRegistry(source) || strings.Contains(t.registry, "@") {
		return false
	}
	secured, err := security.ForRegistry(t.registry, values)
	return err == nil && secured.HasLogin()
}

// variable returns the environment's value for a connection flag. It is not left
// to urfave/cli, so that the demo can run commands that see none of the user's.
func (in *invocation) variable(flag string) string { return in.getenv(variableName(flag)) }

func variableName(flag string) string {
	return "REPRISE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
