package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gridrun-go/gridrun/internal/gridtest"
)

// askPage returns the status and body of the dashboard's answer.
func askPage(t *testing.T, method, url, password string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	if password != "" {
		request.SetBasicAuth("operator", password)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

func TestDashboardNeedsAPasswordBeyondLoopback(t *testing.T) {
	t.Parallel()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		cmd := command(t, "dashboard", "--listen", address)
		cmd.Env = append(cmd.Env, passwordVariable+"=")
		finish(t, cmd).expect(t, exitUsage, passwordVariable)
	}
}

func TestDashboardObeysItsPasswordAndReadOnlyMode(t *testing.T) {
	t.Parallel()
	cmd := command(t, "--redis", gridtest.StartRedis(t).URL(), "dashboard", "--listen", "127.0.0.1:0", "--read-only")
	cmd.Env = append(cmd.Env, passwordVariable+"=a long test password")
	server := launch(t, cmd)
	url := server.await(t, "Dashboard: ")
	if status, _ := askPage(t, http.MethodGet, url, ""); status != http.StatusUnauthorized {
		t.Errorf("without the password: %d", status)
	}
	if status, body := askPage(t, http.MethodGet, url, "a long test password"); status != http.StatusOK || !strings.Contains(body, "<html") {
		t.Errorf("with the password: %d %.100s", status, body)
	}
	if status, body := askPage(t, http.MethodPost, url+"api/pause-queue?name=mail", "a long test password"); status != http.StatusForbidden || !strings.Contains(body, "read-only") {
		t.Errorf("a repair: %d %s", status, body)
	}
	server.interrupt(t).expect(t, exitOK)
}
