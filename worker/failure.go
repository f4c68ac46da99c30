package worker

import (
	"context"
	"errors"
	"io"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/v1"
)

// An ownFailure is an error of this worker's that kept it from doing what the coordinator asked.
type ownFailure struct{ error }

func (f ownFailure) Unwrap() error { return f.error }

// fail tells the coordinator why this worker cannot go on, and reads into m until the stream ends or the run does.
// The error may only have been the connection's, which is so if it came from gRPC and the coordinator does not answer.
func (s *session) fail(cause error, m *pb.TrainResponse) error {
	s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Leaving{Leaving: &pb.Leaving{Failure: printable(cause)}}})
	var err error
	for err == nil && m.GetEnd() == nil {
		err = s.stream.RecvMsg(transport.Incoming{Message: m, Place: s.place})
	}
	if _, remote := status.FromError(cause); remote && status.Code(err) != codes.Aborted {
		return cause
	}
	return ownFailure{cause}
}

// failCall follows the end of a call. If that was for an error of this worker's own, it tells the coordinator, which then ends the session.
// Any other is the connection's, which the session sees too, or says that the coordinator has ended the call.
func (s *session) failCall(cause error) {
	if _, remote := status.FromError(cause); remote || errors.Is(cause, io.EOF) || errors.Is(cause, context.Canceled) {
		return
	}
	s.callFailed.CompareAndSwap(nil, &ownFailure{cause})
	s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Leaving{Leaving: &pb.Leaving{Failure: printable(cause)}}})
}

// warn reports an error that the worker may be able to work around.
func (s *session) warn(cause error) {
	s.log.Printf("Warning: %v.", cause)
	s.send(&pb.TrainRequest{Event: &pb.TrainRequest_Warning{Warning: &pb.Warning{Text: printable(cause)}}})
}

// printable returns an error's text as valid UTF-8, which protobuf requires and a path need not be.
func printable(err error) string { return strings.ToValidUTF8(err.Error(), "?") }
