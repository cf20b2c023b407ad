// Package html writes a simulation's report as one HTML file that works offline.
package html

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"text/template"

	"github.com/role-scheduler/role-scheduler/internal/report"
)

//go:embed assets
var assets embed.FS

// Write writes the report as a page. It writes nothing unless the whole page is ready.
func Write(w io.Writer, result *report.Report) error {
	if len(result.Runs) == 0 {
		return errors.New("the report has no runs")
	}
	page, err := render(result)
	if err != nil {
		return fmt.Errorf("making the HTML report: %w", err)
	}
	_, err = w.Write(page)
	return err
}

// render lets users' text into the page only as JSON, in which Marshal escapes every "<".
func render(result *report.Report) ([]byte, error) {
	data, err := json.Marshal(pack(result))
	if err != nil {
		return nil, err
	}
	style, err := concatenate("assets/*.css")
	if err != nil {
		return nil, err
	}
	script, err := concatenate("assets/*.js")
	if err != nil {
		return nil, err
	}
	layout, err := template.New("page.html").Funcs(template.FuncMap{"hash": hash}).ParseFS(assets, "assets/page.html")
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = layout.Execute(&page, struct{ Style, Script, Data string }{style, script, string(data)})
	return page.Bytes(), err
}

// concatenate joins assets in name order.
func concatenate(pattern string) (string, error) {
	names, err := fs.Glob(assets, pattern)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, name := range names {
		content, err := assets.ReadFile(name)
		if err != nil {
			return "", err
		}
		all.Write(content)
	}
	// A browser hashes the text with plain newlines, whatever the checkout has.
	return strings.ReplaceAll(all.String(), "\r\n", "\n"), nil
}

// hash names an inline script or style in a Content-Security-Policy.
func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
