//go:build integration

package e2e

const realServers = true
