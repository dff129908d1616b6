package policy

// selectRecent keeps the newest units whole, as many as fit.
func selectRecent(d *draft) {
	d.keepBasics()
	for unit := d.newest() - 1; unit >= 0; unit-- {
		if !d.raise(unit, whole, 0) {
			break
		}
	}
}
