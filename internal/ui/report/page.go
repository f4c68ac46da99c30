// Package report shows a run to people: as one HTML file when it has finished, and as a live page until then.
//
// Users' text reaches a page only through html/template, and never enters a chart's SVG:
// legends, matrices and bars are HTML, where names can wrap and any script has a font.
package report

import (
	"embed"
	"html/template"
	"sync"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

//go:embed templates
var files embed.FS

// parse returns a page with the parts that all pages share. It waits for the first use, so as not to slow the start of a process.
func parse(name string) func() *template.Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New(name).Funcs(template.FuncMap{
			"significant": significant, "significantLike": significantLike, "count": count, "whole": whole, "percent": percent, "duration": duration,
			"name": clip(100), "short": clip(32), "next": func(i int) int { return i + 1 }, "style": style, "arrival": arrival,
		}).ParseFS(files, "templates/"+name, "templates/shared.html"))
	})
}

// style bypasses the templates, which would spend longer on parsing it than on all the rest.
func style() (template.CSS, error) {
	text, err := files.ReadFile("templates/style.css")
	return template.CSS(text), err
}

// clip returns a function that shortens a name to a number of characters, and makes any invisible ones show.
func clip(most int) func(string) string {
	return func(name string) string {
		letters := []rune(phrase.Printable(name))
		if len(letters) > most {
			letters = append(letters[:most-1], '…')
		}
		return string(letters)
	}
}
