package rules

import "slices"

// An index finds the members whose outlines meet a given one, without looking
// at the rest. It files each from both ends, since a variable at one end hides
// the literals that tell rules apart from a reader who starts there.
type index struct {
	tries [2]trie // from the front, and from the back
	size  int     // the members filed
}

// An entry is members that are alike but for their ids, so that one look does for all.
type entry struct {
	members []member
	outline outline
	order   int
}

// stranger returns a member that stands for all those with another id, if there are any.
func (e *entry) stranger(id string) (member, bool) {
	i := slices.IndexFunc(e.members, func(m member) bool { return m.id != id })
	return e.members[max(i, 0)], i >= 0
}

// stroke returns the entry's stroke at a depth, counted from one end.
func (e *entry) stroke(depth, end int) stroke {
	if end == 1 {
		depth = len(e.outline) - 1 - depth
	}
	return e.outline[depth]
}

// A trie holds entries that begin with the same strokes. Once it has more than
// a few, it passes those that go on to a branch for each next stroke.
type trie struct {
	entries  []*entry
	branches []branch
	split    bool
}

type branch struct {
	stroke stroke
	trie   *trie
}

const fewEntries = 8

// add files m, with its twins if it has any.
func (x *index) add(m member, o outline, twins func(a, b member) bool) {
	e := &entry{members: []member{m}, outline: o, order: x.size}
	x.size++
	home, _ := x.tries[0].find(e, 0, 0)
	for _, other := range home.entries {
		if twins(m, other.members[0]) {
			other.members = append(other.members, m)
			return
		}
	}
	for end := range x.tries {
		x.tries[end].insert(e, 0, end)
	}
}

// find returns the trie in which e belongs, and its depth.
func (t *trie) find(e *entry, depth, end int) (*trie, int) {
	for ; t.split && depth < len(e.outline); depth++ {
		s := e.stroke(depth, end)
		i := slices.IndexFunc(t.branches, func(b branch) bool { return b.stroke == s })
		if i < 0 {
			i, t.branches = len(t.branches), append(t.branches, branch{s, &trie{}})
		}
		t = t.branches[i].trie
	}
	return t, depth
}

func (t *trie) insert(e *entry, depth, end int) {
	t, depth = t.find(e, depth, end)
	if t.entries = append(t.entries, e); t.split || len(t.entries) <= fewEntries {
		return
	}
	entries := t.entries
	t.entries, t.split = nil, true
	for _, e := range entries {
		t.insert(e, depth, end)
	}
}

// meeting returns the entries whose outlines meet o, in the order they were
// added. It tries each end in turn with a growing budget, so it costs about
// what the better end does.
func (x *index) meeting(o outline) []entry {
	for budget := 256; ; budget *= 4 {
		for end := range x.tries {
			w := walk{outline: o, end: end, budget: budget, places: make([]int, 1, 64)}
			if end == 1 {
				w.outline = o.reversed()
			}
			if w.visit(&x.tries[end], 0, w.places); w.budget >= 0 {
				slices.SortFunc(w.found, func(a, b entry) int { return a.order - b.order })
				return w.found
			}
		}
	}
}

type walk struct {
	outline outline
	end     int
	budget  int
	places  []int // a stack of the lists in use
	found   []entry
}

func (w *walk) advance(from []int, s stroke) []int {
	top := len(w.places)
	w.places, w.budget = w.outline.advance(w.places, from, s), w.budget-1
	return w.places[top:]
}

func (w *walk) visit(t *trie, depth int, places []int) {
	top := len(w.places)
	for _, e := range t.entries {
		left := places
		for d := depth; d < len(e.outline) && len(left) > 0; d++ {
			left = w.advance(left, e.stroke(d, w.end))
		}
		if len(left) > 0 && left[len(left)-1] == len(w.outline) {
			w.found = append(w.found, *e)
		}
		w.places = w.places[:top]
	}
	for _, b := range t.branches {
		if next := w.advance(places, b.stroke); w.budget < 0 {
			return
		} else if len(next) > 0 {
			w.visit(b.trie, depth+1, next)
		}
		w.places = w.places[:top]
	}
}
