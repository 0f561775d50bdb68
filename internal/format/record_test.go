package format_test

import (
	"reflect"
	"testing"

	"github.com/gridrun-go/gridrun/internal/format"
)

func TestARecordParserReadsEachRecordAsIfAlone(t *testing.T) {
	t.Parallel()
	const rest = " 7 0 0 0    token 0::job:: key "
	texts := []string{
		"x 0 5" + rest, "x 0 6" + rest + "\tacme", "x 0 7" + rest + "\ta%20b", "x 1 5" + rest, "r 0 5" + rest,
		"x 0 5" + rest + `{"session":"s"}`, "x 0 ?" + rest, "x 0 5", "",
	}
	if _, err := format.ParseRecord(texts[0]); err != nil {
		t.Fatal(err)
	}
	for _, first := range texts {
		for _, second := range texts {
			var parser format.RecordParser
			_, _, _, _ = parser.Parse(first)
			got, born, tenant, err := parser.Parse(second)
			if got != nil {
				got.Born, got.Tenant = born, tenant
			}
			if want, wantErr := format.ParseRecord(second); !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
				t.Errorf("after %q, %q is read as %+v, %v; want %+v, %v", first, second, got, err, want, wantErr)
			}
		}
	}
}
