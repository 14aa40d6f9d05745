package httpapi

import "reflect"

// Routes returns the token that each "METHOD /path" needs.
func Routes() map[string]string {
	needs := map[string]string{}
	for _, r := range new(api).routes() {
		needs[r.method+" "+r.path] = [...]string{none: "", read: "readToken", draw: "token", edit: "adminToken"}[r.needs]
	}
	return needs
}

// Codes returns the code of every problem.
func Codes() (names []string) {
	for _, c := range codes {
		names = append(names, c.name)
	}
	return names
}

// Bodies holds this package's own types by the names of their schemas.
var Bodies = map[string]reflect.Type{
	"NextRequest": reflect.TypeFor[nextRequest](), "Problem": reflect.TypeFor[problem](), "Rule": reflect.TypeFor[ruleBody](),
	"Parsed": reflect.TypeFor[parseResponse](), "Draft": reflect.TypeFor[draftRequest](), "DraftPreview": reflect.TypeFor[draftResponse](),
	"Recipes": reflect.TypeFor[recipesResponse](), "AdvanceRequest": reflect.TypeFor[advanceRequest](), "Events": reflect.TypeFor[eventsResponse](),
	"Overview": reflect.TypeFor[overviewResponse](), "Findings": reflect.TypeFor[doctorResponse](), "Stats": reflect.TypeFor[statsResponse](),
	"RecoveryRequest": reflect.TypeFor[recoveryRequest](), "VoidRequest": reflect.TypeFor[voidRequest](), "Access": reflect.TypeFor[accessResponse](),
}
