package transport

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/runtime/internal/wire"
)

// Origins says who may reach the server through a browser. All are in lower case.
type Origins struct {
	// Pages are origins, such as https://app.example.com.
	Pages []string
	// Hosts are the names of the server itself, besides those of loopback.
	Hosts []string
}

// Knows reports whether a Host header names loopback or one of Hosts.
func (o Origins) Knows(hostport string) bool {
	host := Hostname(hostport)
	return isLoopback(host) || slices.Contains(o.Hosts, host)
}

// admitsUnknownHost reports whether a Host that is not known can still be the server's. A public name on a loopback connection is the mark of DNS rebinding.
func (o Origins) admitsUnknownHost(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return len(o.Hosts) == 0 && (local == nil || !isLoopback(Hostname(local.String())))
}

// admitOrigin keeps web pages from using the server through their visitors'
// browsers, and answers the preflight of those that may. It reports whether the
// request is still to be served.
func (h *HTTP) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	isKnownHost := h.Origins.Knows(r.Host)
	if !isKnownHost && !h.Origins.admitsUnknownHost(r) {
		h.Log.Warn("request refused: unknown Host; see WithAllowedHosts", "host", r.Host)
		http.Error(w, "Forbidden: unknown Host.", http.StatusForbidden)
		return false
	}

	origin := strings.ToLower(wire.HeaderValue(r.Header, "Origin"))
	if origin == "" {
		return true
	}
	if slices.Contains(h.Origins.Pages, origin) {
		return allowCrossOrigin(w, r)
	}
	// After DNS rebinding Origin equals Host too, so the Host must be a known one.
	u, err := url.Parse(origin)
	if err == nil && isKnownHost && strings.EqualFold(u.Host, r.Host) {
		return true
	}
	h.Log.Warn("request refused: foreign Origin; see WithAllowedOrigins", "origin", origin)
	http.Error(w, "Forbidden: foreign Origin.", http.StatusForbidden)
	return false
}

func allowCrossOrigin(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	header.Add("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", wire.SessionIDHeader+", WWW-Authenticate, Retry-After")
	if r.Method != http.MethodOptions {
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return false
}

// Hostname returns the name in a Host header, in lower case.
func Hostname(hostport string) string {
	return strings.ToLower((&url.URL{Host: hostport}).Hostname())
}

func isLoopback(host string) bool {
	if host == "localhost" {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}
