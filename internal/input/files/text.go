package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// EncodingAdvice ends every message about a file's encoding.
const EncodingAdvice = "save it as UTF-8"

var errNotText = errors.New("holds NUL bytes: it is not text, or its encoding is UTF-32, or UTF-16 with no byte-order mark; " + EncodingAdvice)

const (
	// sniffBytes is how much of a file is looked at to tell text, binary and archives apart.
	sniffBytes = 512

	byteOrderMark  = '\uFEFF'
	noBreakSpace   = '\u00A0'
	zeroWidthSpace = '\u200B'
	// endOfFileMark is the Ctrl-Z with which Windows' copy command ends a text file.
	endOfFileMark = '\x1a'
)

// decode reads the encodings that kubectl reads: UTF-8, and UTF-16 with a byte-order mark.
// Bytes that are not valid UTF-8 pass through.
func decode(r io.Reader) (io.Reader, error) {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	head, err := Peek(text, sniffBytes)
	if err == nil && bytes.IndexByte(head, 0) >= 0 {
		return nil, errNotText
	}
	return text, err
}

// Peek returns the next n bytes of r, or all that are left, without consuming them.
func Peek(r *bufio.Reader, n int) ([]byte, error) {
	head, err := r.Peek(n)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, err
}

// normalizer makes every line end LF, and every invalid byte U+FFFD. It drops byte-order marks
// anywhere in the text, because joining files leaves them in the middle.
type normalizer struct {
	transform.NopResetter
	// plainSpaces replaces the special spaces that web pages and word processors put in.
	plainSpaces bool
}

func (n normalizer) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for {
		plain := plainPrefixLength(src[nSrc:])
		copied := copy(dst[nDst:], src[nSrc:nSrc+plain])
		nDst, nSrc = nDst+copied, nSrc+copied
		rest := src[nSrc:]
		switch {
		case len(rest) == 0:
			return nDst, nSrc, nil
		case len(dst)-nDst < utf8.UTFMax:
			return nDst, nSrc, transform.ErrShortDst
		case !atEOF && len(rest) < utf8.UTFMax:
			return nDst, nSrc, transform.ErrShortSrc
		}
		char, size := nextRune(rest)
		switch {
		case char == byteOrderMark, char == endOfFileMark, n.plainSpaces && char == zeroWidthSpace:
		case n.plainSpaces && char == noBreakSpace:
			nDst += utf8.EncodeRune(dst[nDst:], ' ')
		default:
			nDst += utf8.EncodeRune(dst[nDst:], char)
		}
		nSrc += size
	}
}

// plainPrefixLength counts the leading bytes that need no change.
func plainPrefixLength(text []byte) int {
	for i, b := range text {
		if b >= utf8.RuneSelf || b == '\r' || b == endOfFileMark {
			return i
		}
	}
	return len(text)
}

func nextRune(text []byte) (char rune, size int) {
	// The first of these is CRLF that was converted twice.
	for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
		if bytes.HasPrefix(text, []byte(lineEnd)) {
			return '\n', len(lineEnd)
		}
	}
	return utf8.DecodeRune(text)
}
