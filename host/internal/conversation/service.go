package conversation

import (
	"context"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Options are what a host lends to its conversations.
type Options struct {
	Pool   *pool.Pool
	Queues *queue.Queues
	Checks *projectcheck.Runner
	Dir    string       // where named conversations are stored; "" keeps them in memory
	Go     func(func()) // runs work that outlives its call
}

// A Service holds the conversations of a host.
type Service struct {
	Options
	life  context.Context // ends when the host closes
	store *store
	seen  *seenTexts
}

// NewService returns a service whose background work ends with a context.
func NewService(life context.Context, options Options) *Service {
	return &Service{Options: options, life: life, store: newStore(options.Dir), seen: newSeenTexts()}
}

// A Session is one conversation in one project, for the length of a call.
type Session struct {
	*pool.Project
	service      *Service
	conversation *conversation
	leave        func()
}

// Open returns a session, which the caller must close.
func (v *Service) Open(root workspace.Root, name string) (*Session, error) {
	project, err := v.Pool.Open(root)
	if err != nil {
		return nil, err
	}
	c := v.store.get(name)
	return &Session{project, v, c, c.enter()}, nil
}

// Close ends the call. Work that it began goes on.
func (s *Session) Close() {
	s.leave()
	s.Release()
}

// update gives a function the project's ledger, and stores what it makes of it.
func (s *Session) update(change func(book)) {
	s.conversation.update(func(*record) { change(s.conversation.book(s.Root)) })
}

// IsNew reports whether a notice is new to the conversation, and takes it as said.
func (s *Session) IsNew(notice string) (isNew bool) {
	s.update(func(b book) { isNew = b.isNew(notice) })
	return isNew
}

// NoteRead takes a file's text as the old text of its next edit, and opens it in its server if that is running.
func (s *Session) NoteRead(name string) error {
	path, content, err := s.source(name)
	if err != nil || s.Credential(path) {
		return err
	}
	s.service.seen.set(seenKey{s.conversation.name, path}, content)
	if language := s.Config().Catalog().Source(path, false); language != nil && content != nil {
		s.service.Go(func() { s.service.Queues.Warm(s.service.life, s.Project, language, path) })
	}
	return nil
}

// NewImporters returns the sources that use a package which has been replaced since the conversation last asked.
func (s *Session) NewImporters(ctx context.Context) (importers []string) {
	s.update(func(b book) { importers = s.newImporters(ctx, b) })
	return importers
}

// newImporters needs the lock.
func (s *Session) newImporters(ctx context.Context, b book) []string {
	installed, importers, failure := s.ChangedPackages(ctx, s.conversation.packages[s.Root])
	s.conversation.packages[s.Root] = installed
	if failure != nil && b.isNew(failure.Error()) {
		b.Remarks = append(b.Remarks, failure.Error())
	}
	return importers
}
