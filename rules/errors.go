package rules

import "errors"

// Errors to test for with [errors.Is].
var (
	// ErrUnknownRule means that no rule has the id.
	ErrUnknownRule = errors.New("unknown rule")
	// ErrInvalidRule means that a rule does not compile or is unsafe to use.
	ErrInvalidRule = errors.New("invalid rule")
	// ErrNoSecret means that a rule scrambles and this process has no secret. It comes with [ErrInvalidRule].
	ErrNoSecret = errors.New("there is no secret")
	// ErrInvalidVariable means that a variable is missing, unknown or ill-formed.
	ErrInvalidVariable = errors.New("invalid variable")
	// ErrInvalidTime means that a moment is ill-formed or cannot be numbered.
	ErrInvalidTime = errors.New("invalid time")
	// ErrInvalidNumber means that the rule cannot have printed a text.
	ErrInvalidNumber = errors.New("invalid number")
	// ErrCheckDigits means that a text fits the rule but for its check digits. It comes with [ErrInvalidNumber].
	ErrCheckDigits = errors.New("the check digits do not match, so a character is wrong")
)
