package runtime

import (
	"net/http"

	"github.com/nitrogen/nitrogen/runtime/internal/metadata"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// MetadataHandler serves the document of RFC 9728, which tells a client where to
// get a token. It names the issuers of all the server's authenticators, in their
// order, and answers 404 if none has any.
//
// [Server.Serve] mounts it. On a mux of your own, mount it at
// /.well-known/oauth-protected-resource followed by the path of the resource.
func (s *Server) MetadataHandler() http.Handler {
	var sources []http.Handler
	for _, a := range s.config.authenticators {
		if source, ok := a.(http.Handler); ok {
			sources = append(sources, source)
		}
	}
	return metadata.Merge(sources, s.log)
}

func (s *Server) mountMetadata(routes *http.ServeMux) {
	handler := s.MetadataHandler()
	routes.Handle(resourceMetadataPath, handler)
	routes.Handle(resourceMetadataPath+"/", handler)
}
