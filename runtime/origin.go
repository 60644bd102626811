package runtime

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// admitOrigin keeps web pages from using the server through their visitors'
// browsers, and answers the preflight of those that may. It reports whether the
// request is still to be served.
func (s *Server) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	host := hostname(r.Host)
	knownHost := isLoopback(host) || slices.Contains(s.allowedHosts, host)
	if !knownHost {
		// A public name on a loopback connection is the mark of DNS rebinding.
		local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
		if len(s.allowedHosts) > 0 || local != nil && isLoopback(hostname(local.String())) {
			s.log.Warn("request refused: unknown Host; see WithAllowedHosts", "host", r.Host)
			http.Error(w, "Forbidden: unknown Host.", http.StatusForbidden)
			return false
		}
	}

	origin := strings.ToLower(r.Header.Get("Origin"))
	if origin == "" {
		return true
	}
	if slices.Contains(s.allowedOrigins, origin) {
		return allowCrossOrigin(w, r)
	}
	// After DNS rebinding Origin equals Host too, so the Host must be a known one.
	if u, err := url.Parse(origin); err == nil && knownHost && strings.EqualFold(u.Host, r.Host) {
		return true
	}
	s.log.Warn("request refused: foreign Origin; see WithAllowedOrigins", "origin", origin)
	http.Error(w, "Forbidden: foreign Origin.", http.StatusForbidden)
	return false
}

func allowCrossOrigin(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	header.Add("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Expose-Headers", sessionIDHeader+", WWW-Authenticate, Retry-After")
	if r.Method != http.MethodOptions {
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return false
}

func hostname(hostport string) string {
	return strings.ToLower((&url.URL{Host: hostport}).Hostname())
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}
