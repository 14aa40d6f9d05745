module github.com/seqlease/seqlease/internal/test/contract

go 1.26.0

require (
	github.com/getkin/kin-openapi v0.154.0
	github.com/seqlease/seqlease v0.0.0
	github.com/stretchr/testify v1.12.1
)

replace github.com/seqlease/seqlease => ../../..
