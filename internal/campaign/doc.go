// Package campaign tries to break reprise's promises, one seed at a time.
//
// A seed decides a story: topics, schemas, plans, and which commands run at once. The
// tests play it on embedded servers, through connections that lose requests and
// replies, and kill or freeze the runs that make them. Package model then says what
// the targets and the archive must hold. See docs/testing.md.
package campaign
