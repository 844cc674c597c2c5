// Package order turns baskets into shipments.
package order

import "example.com/warehouse/stock"

// Place reserves every item of a basket.
func Place(basket []string) bool {
	for _, item := range basket {
		if !stock.Reserve(item) {
			return false
		}
	}
	return true
}

// This error is older than the demo's edit, so it is not reported.
var limit int = "ten"
