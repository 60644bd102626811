package seal

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
)

// Digest hashes its parts so that no two lists of parts give the same input. The
// keys of stored records are digests, so its output must never change.
func Digest(parts ...string) string {
	input := make([]byte, 0, 128)
	for _, part := range parts {
		input = binary.AppendUvarint(input, uint64(len(part)))
		input = append(input, part...)
	}
	sum := sha256.Sum256(input)
	var text [32]byte
	base64.RawURLEncoding.Encode(text[:], sum[:24])
	return string(text[:])
}
