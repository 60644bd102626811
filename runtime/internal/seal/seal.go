// Package seal hashes, encrypts and authenticates values that pass through other hands.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
)

// Encrypt returns value as text that only the same secret and binding open. The
// secret must be random.
func Encrypt[T any](secret []byte, binding string, value T) (string, error) {
	plain, err := json.Marshal(value)
	return base64.RawURLEncoding.EncodeToString(newCipher(secret).Seal(nil, nil, plain, []byte(binding))), err
}

// Decrypt undoes [Encrypt].
func Decrypt[T any](secret []byte, binding, text string) (value T, _ error) {
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil {
		return value, err
	}
	plain, err := newCipher(secret).Open(nil, nil, sealed, []byte(binding))
	if err == nil {
		err = json.Unmarshal(plain, &value)
	}
	return value, err
}

func newCipher(secret []byte) cipher.AEAD {
	key := sha256.Sum256(secret)
	block, _ := aes.NewCipher(key[:])              // fails only for a key of another size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only for another cipher
	return aead
}

// Digest hashes its parts so that no two lists of parts give the same input. The
// keys of stored records are digests, so its output must never change.
func Digest(parts ...string) string {
	input := make([]byte, 0, 256)
	for _, part := range parts {
		input = binary.AppendUvarint(input, uint64(len(part)))
		input = append(input, part...)
	}
	sum := sha256.Sum256(input)
	var text [32]byte
	base64.RawURLEncoding.Encode(text[:], sum[:24])
	return string(text[:])
}
