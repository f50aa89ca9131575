package testenv

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// RealApicurio starts an empty Apicurio Registry 2 for one test, from the directory
// that REPRISE_TEST_APICURIO names, and returns its base URL.
func RealApicurio(t *testing.T) string {
	t.Helper()
	home, err := installed("REPRISE_TEST_APICURIO")
	if err != nil {
		t.Fatal(err)
	}
	p, err := newProcess(t.Context(), "apicurio")
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(p.addr) // a listener wrote it
	command := append(p.java("-Xmx512m", quickStart), "-Dquarkus.http.host="+host, "-Dquarkus.http.port="+port, "-jar", filepath.Join(home, "registry.jar"))
	base := "http://" + p.addr
	ready := func(ctx context.Context) error { return answers(ctx, base+"/apis/registry/v2/search/artifacts") }
	if err := p.start(t.Context(), []string{"PATH=" + os.Getenv("PATH")}, command, ready); err != nil {
		t.Fatal(err)
	}
	p.stopWith(t)
	return base
}

func answers(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return nil
}
