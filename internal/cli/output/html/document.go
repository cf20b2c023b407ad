package html

import (
	"bytes"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/message"
)

// WriteDocument writes a document as a page. It writes nothing unless the whole page is ready.
func WriteDocument(w io.Writer, document *output.Document) error {
	style, err := concatenate("assets/*.css")
	if err != nil {
		return err
	}
	script, err := concatenate("assets/document/*.js")
	if err != nil {
		return err
	}
	word := strings.NewReplacer("offShare", "off-share").Replace
	layout, err := template.New("document.html").Funcs(template.FuncMap{"text": message.Escape, "word": word}).ParseFS(assets, "assets/document.html")
	if err != nil {
		return err
	}
	var page bytes.Buffer
	err = layout.Execute(&page, struct {
		*output.Document
		Style                 template.CSS
		Script                template.JS
		StyleHash, ScriptHash string
	}{document, template.CSS(style), template.JS(script), hash(style), hash(script)}) //nolint:gosec // Both are our own.
	if err != nil {
		return fmt.Errorf("making the HTML report: %w", err)
	}
	_, err = page.WriteTo(w)
	return err
}
