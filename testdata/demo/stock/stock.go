// Package stock counts what is on the shelves.
package stock

var shelves = map[string]int{"bolt": 120, "nut": 80}

// Reserve takes an item off the shelf, and reports whether there was one.
func Reserve(item string) bool {
	shelves[item]--
	return shelves[item] >= 0
}
