// Command configkeys prints each key that a config file may hold, as a dotted path.
package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/seqlease/seqlease/allocator/config"
)

func main() { list("", reflect.TypeFor[config.Config]()) }

func list(path string, t reflect.Type) {
	switch t.Kind() {
	case reflect.Map:
		list(path+".*", t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "-" {
				list(path+"."+name, field.Type)
			}
		}
	default:
		fmt.Println(path[1:])
	}
}
