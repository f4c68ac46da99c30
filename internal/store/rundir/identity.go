package rundir

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep-train/lockstep/internal/training/recipe"
)

// An Identity is everything that decides a run's model, and nothing else.
type Identity struct {
	Data       string            `json:"data"`    // a hash of the cells of the columns read
	Options    map[string]string `json:"options"` // by flag, and then a space and a later member; the recipe's choices included
	Arithmetic int               `json:"arithmetic_version"`
}

// ID is the same for equal identities.
func (id Identity) ID() string {
	text, _ := json.Marshal(id) // strings and integers cannot fail
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// DefaultPath names a directory after the target and the identity.
func (id Identity) DefaultPath() string { return id.defaultPrefix() + id.ID()[:12] }

func (id Identity) defaultPrefix() string {
	target := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, id.Options["target"])
	return filepath.Join("runs", fmt.Sprintf("%.40s-", target))
}

// Conflict describes another run by how it differs from this one.
func (id Identity) Conflict(theirs Identity) string {
	var differences []string
	if id.Data != theirs.Data {
		differences = append(differences, "the data differs in the columns read, which can also change the options that the recipe chooses")
	}
	if id.Arithmetic != theirs.Arithmetic {
		differences = append(differences, fmt.Sprintf("it was trained by a release with arithmetic version %d, and this one has %d", theirs.Arithmetic, id.Arithmetic))
	}
	flags, later := maps.Clone(id.Options), false
	maps.Copy(flags, theirs.Options)
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		switch was, is := cmp.Or(theirs.Options[flag], recipe.Inert(flag)), cmp.Or(id.Options[flag], recipe.Inert(flag)); {
		case was == is:
		case strings.Contains(flag, " "):
			later = true
		default:
			differences = append(differences, fmt.Sprintf("--%s was %q and is now %q", flag, was, is))
		}
	}
	if later && differences == nil { // otherwise it follows from the rest
		differences = append(differences, "the options of its later members differ; its run.json has them")
	}
	return "a different run:\n  " + strings.Join(differences, "\n  ")
}
