package engine

import "github.com/reprise-stream/reprise/internal/topicset"

// internal also knows the topics of Kafka Connect, MirrorMaker and Apicurio by their usual names.
func internal(topic string) bool {
	return topicset.Internal(topic) || topicset.Match([]string{
		"*connect-configs", "*connect-offsets", "*connect-status", "*connect-cluster-configs", "*connect-cluster-offsets", "*connect-cluster-status",
		"mm2-*.internal", "*.checkpoints.internal", "_connect-*", "kafkasql-journal*", "kafkasql-snapshots*",
	}, topic)
}

func ownedByStreams(topic string) bool {
	return topicset.Match([]string{"*-changelog", "*-repartition", "*-subscription-registration*-topic", "*-subscription-response*-topic"}, topic)
}

// seemsInternal knows the names that an application's own state has, and a user's topic may.
func seemsInternal(topic string) bool {
	return ownedByStreams(topic) || topicset.Match([]string{"_*", "heartbeats", "*.heartbeats", "*schema-history*", "schema-changes.*", "strimzi.cruisecontrol.*"}, topic)
}
