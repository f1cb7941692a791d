package e2e

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/gputest"
	"drover/engine/timeouts"
)

// The generator runs every key of a run file alone, and every pair of keys. The
// keys come from the parser's source, their values from pairs_variants_test.go,
// and pairs_trial_test.go makes and checks each run. DROVER_TEST_SEED picks other
// inputs, another order of the keys, and which runs get a machine with GPUs.

// sectionOfTable names each of the parser's tables by its first key.
var sectionOfTable = map[string]string{
	"glob": "tasks.", "table": "tasks.", "lines": "tasks.", "range": "tasks.", "split": "tasks.", "symmetry": "split.",
	"settle": "watch.", "arguments": "values.", "op": "merge.", "dir": "collect.", "command": "final.",
	"name": "metric.", "signal": "checkpoint.",
}

// parserKeys returns the keys that engine/runfile accepts, each as KEY or SECTION.KEY.
func parserKeys(t *testing.T) (keys []string) {
	add := func(section string, names []string) {
		for _, name := range names {
			keys = append(keys, section+name)
		}
	}
	for _, definition := range timeouts.All() {
		keys = append(keys, "timeouts."+string(definition.Name))
	}
	paths, _ := filepath.Glob(filepath.Join(rig.Root(t), "engine/runfile/*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.FuncDecl:
				switch n.Name.Name {
				case "topKeys":
					add("", stringsIn(n.Body))
				case "resourceKeys":
					add("resources.", stringsIn(n.Body))
				}
			case *ast.CallExpr:
				method, isMethod := n.Fun.(*ast.SelectorExpr)
				if !isMethod || len(n.Args) < 2 {
					continue
				}
				names := stringsIn(n.Args[1:]...)
				switch {
				case len(names) == 0:
				case method.Sel.Name == "Table":
					add(sectionOfTable[names[0]], names)
				case method.Sel.Name == "spread":
					add("tasks.", names)
				case method.Sel.Name == "section":
					add(stringsIn(n.Args[0])[0]+".", names)
				}
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func stringsIn[Node ast.Node](nodes ...Node) (texts []string) {
	for _, root := range nodes {
		for node := range ast.Preorder(root) {
			if literal, is := node.(*ast.BasicLit); is && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value)
				texts = append(texts, text)
			}
		}
	}
	return texts
}

func TestEveryKeyOfTheParserHasAVariant(t *testing.T) {
	keys := parserKeys(t)
	var covered []string
	for _, v := range variants() {
		key, _, _ := strings.Cut(v.name, "=")
		section, _, _ := strings.Cut(key, ".")
		covered = append(covered, key, section)
		if !slices.Contains(keys, key) {
			t.Errorf("there is a variant for %s, which the parser does not have", key)
		}
	}
	for _, key := range keys {
		if !slices.Contains(covered, key) {
			t.Errorf("the key %s has no variant: add one to pairs_variants_test.go", key)
		}
	}
}

// A combination is the variants of one run file.
type combination struct {
	// parts holds the name of one variant or group, or the two of a pair.
	parts    []string
	variants []variant
}

func (c combination) name() string { return strings.Join(c.parts, "+") }

func TestEveryKeyAlone(t *testing.T) {
	t.Parallel()
	var all []combination
	for _, v := range variants() {
		all = append(all, combination{[]string{v.name}, []variant{v}})
	}
	tryAll(t, all)
}

func variantGroups() (groups []combination) {
	for _, v := range variants() {
		name := cmp.Or(v.group, v.name)
		if len(groups) == 0 || groups[len(groups)-1].name() != name {
			groups = append(groups, combination{parts: []string{name}})
		}
		last := &groups[len(groups)-1]
		last.variants = append(last.variants, v)
	}
	return groups
}

// TestEveryPairOfKeys also pairs each key with each command that changes a run.
func TestEveryPairOfKeys(t *testing.T) {
	t.Parallel()
	groups := variantGroups()
	for _, v := range changeVariants() {
		groups = append(groups, combination{[]string{v.name}, []variant{v}})
	}
	var all []combination
	for i, a := range groups {
		for _, b := range groups[i+1:] {
			keyOfA, _, _ := strings.Cut(a.name(), "=")
			keyOfB, _, _ := strings.Cut(b.name(), "=")
			if keyOfA != keyOfB {
				all = append(all, combination{slices.Concat(a.parts, b.parts), slices.Concat(a.variants, b.variants)})
			}
		}
	}
	tryAll(t, all)
}

// seeded returns the random numbers for a name. They do not depend on which other tests run.
func seeded(name string) *rand.Rand {
	hash := fnv.New64()
	hash.Write([]byte(os.Getenv("DROVER_TEST_SEED") + "/" + name))
	return rand.New(rand.NewPCG(hash.Sum64(), 1))
}

// tryAll shares the combinations among a few masters, half of which have GPUs.
// They are more than the cores, since many runs mostly wait.
func tryAll(t *testing.T, all []combination) {
	const shardsOfEachKind, devices = 4, 8
	queues := map[bool]chan combination{false: make(chan combination, len(all)), true: make(chan combination, len(all))}
	for _, c := range all {
		needsGPUs := slices.ContainsFunc(c.variants, func(v variant) bool { return v.needsGPUs })
		queues[needsGPUs || seeded("machine for "+c.name()).IntN(3) == 0] <- c
	}
	var shards sync.WaitGroup
	defer shards.Wait()
	for hasGPUs, queue := range queues {
		close(queue)
		for range shardsOfEachKind {
			shard := rig.New(t).With("DROVER_SLOTS=" + strconv.Itoa(devices))
			if hasGPUs {
				shard.GPUs(gputest.Cards(devices)...)
			}
			saveProfile(shard, "beside", besideProfile, devices)
			shard.Serve()
			shards.Go(func() {
				for c := range queue {
					t.Run(c.name(), func(t *testing.T) { newTrial(t, shard, c, hasGPUs).try() })
				}
			})
		}
	}
}
