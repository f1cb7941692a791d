package transport

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"strings"
)

// A Token holds all that is needed to join a listener.
type Token struct {
	Addrs  []string    `json:"addrs"`
	Cert   Fingerprint `json:"cert"`
	Secret string      `json:"secret"`
}

const tokenPrefix = "drover1."

// Encode returns the token as one word. It holds the secret.
func (t Token) Encode() string {
	data, _ := json.Marshal(t) // strings always encode
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseToken reads what [Token.Encode] wrote, also after a mail program has
// wrapped it. Its errors never quote the text.
func ParseToken(text string) (Token, error) {
	text = strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), "")
	body, ok := strings.CutPrefix(text, tokenPrefix)
	if !ok {
		return Token{}, errors.New("this is not a join token; get one with `drover token` where the master runs")
	}
	var t Token
	data, err := base64.RawURLEncoding.Strict().DecodeString(body)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) ||
		json.Unmarshal(data[:end], &t) != nil || t.Cert == "" {
		return Token{}, errors.New("the join token is damaged or cut short; copy it again from `drover token`")
	}
	return t, nil
}
