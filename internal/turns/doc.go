// Package turns finds the users who answer each other, from the times at which they send.
// No delay in the mix blurs those times, and no dummy at its output.
//
// The model is a sparse Hawkes process (Hawkes 1971): a user sends at a background rate,
// and more often soon after a contact has sent.
package turns
