package policy

// selectMask keeps the recent window whole, and replaces the results in older units with
// stubs. It drops the oldest units if even their stubs do not fit.
func selectMask(d *draft) {
	d.keepBasics()
	unit := d.newest() - 1
	for unit >= 0 && (d.raise(unit, stubbed, 0) || d.raise(unit, bare, 0)) {
		unit--
	}
	if unit < 0 {
		// Every unit is in view, so the remaining room goes to making the newest units whole.
		for unit = d.newest() - 1; unit >= 0 && d.raise(unit, whole, 0); {
			unit--
		}
	}
}
