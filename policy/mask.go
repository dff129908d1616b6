package policy

// selectMask keeps the recent window whole and stubs the observations of older
// units. It drops the oldest when even their stubs do not fit.
func selectMask(d *draft) {
	d.keepBasics()
	unit := d.newest() - 1
	for unit >= 0 && (d.raise(unit, stubbed, 0) || d.raise(unit, bare, 0)) {
		unit--
	}
	if unit < 0 {
		// Everything is in view, so what room remains restores the newest.
		for unit = d.newest() - 1; unit >= 0 && d.raise(unit, whole, 0); {
			unit--
		}
	}
}
