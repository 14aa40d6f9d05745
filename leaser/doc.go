// Package leaser turns a key and a count into a range of serials that nobody
// else has. It knows nothing of formats.
//
// A store keeps one counter for each key: the highest serial taken. A lease
// raises it and grants the serials in between, and a hand-back returns the
// unused tail of the latest lease. [Redis] is the store for production, and
// [Memory] serves tests and simulations. Package leasertest checks any other.
//
// A store can forget. So each request carries a floor, the highest serial that
// its caller knows to be taken. A counter below it is a sign of loss, as is a
// server that has restarted, and a [LossPolicy] says whether to stop or to skip.
//
// Say that a counter was at 200 and Redis is flushed. A request with a floor of
// 200 finds the counter at 0. Under Refuse it fails with [ErrCounterLost], and
// so does every other until an operator runs seqlease recover.
package leaser
