package pack_test

import (
	"testing"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
)

func TestValidateRefusesWhatCouldNotBePacked(t *testing.T) {
	with := func(config *anypb.Any) error {
		return pack.Validate(&routev3.RouteConfiguration{TypedPerFilterConfig: map[string]*anypb.Any{"a": config}})
	}
	if with(pack.Any(wrapperspb.String("\xff"))) == nil {
		t.Error("text that is not UTF-8 passes")
	}
	if err := with(pack.Any(&routev3.FilterConfig{Config: &anypb.Any{}})); err != nil {
		t.Errorf("a filter that is only turned on: %v", err)
	}
}
