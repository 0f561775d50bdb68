package dashboard

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (c config) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		switch {
		case c.password != "" && !hasPassword(r, c.password):
			header.Set("WWW-Authenticate", `Basic realm="gridrun", charset="UTF-8"`)
			http.Error(w, "gridrun: the dashboard needs its password, with any user name", http.StatusUnauthorized)
		// The Host check stops a web page whose own name has been made to resolve to loopback.
		case c.password == "" && !c.ownAuth && (!isLoopback(r.RemoteAddr) || !isLoopback(r.Host)):
			http.Error(w, "gridrun: a dashboard without a password serves only loopback: open it at localhost, or give it a password", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// hasPassword compares digests, so that the time it takes does not tell the password's length.
func hasPassword(r *http.Request, password string) bool {
	_, given, _ := r.BasicAuth()
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(password))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
