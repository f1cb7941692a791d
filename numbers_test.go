package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The encoder silently leaves out both fields of a struct that have the same number.
func TestNoTwoFieldsAreStoredUnderOneNumber(t *testing.T) {
	number, found := regexp.MustCompile(`cbor:"(\d+),keyasint`), 0
	err := filepath.WalkDir("engine", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			fields, is := node.(*ast.FieldList)
			taken := map[string]bool{}
			for i := 0; is && i < len(fields.List); i++ {
				if tag := fields.List[i].Tag; tag != nil && number.MatchString(tag.Value) {
					key := number.FindStringSubmatch(tag.Value)[1]
					if taken[key] {
						t.Errorf("%s: the number of %s is taken", path, fields.List[i].Names)
					}
					taken[key] = true
					found++
				}
			}
		}
		return nil
	})
	if err != nil || found == 0 {
		t.Fatalf("%d fields were found: %v", found, err)
	}
}
