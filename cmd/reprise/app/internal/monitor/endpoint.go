package monitor

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// An endpoint is an HTTP server whose URL may be a secret. No error repeats that, or
// what the server says, which might.
type endpoint struct {
	url    *url.URL
	client http.Client
}

func newEndpoint(address string) (*endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || !validPort(u.Port()) {
		return nil, errors.New("that is not a URL like https://HOST/PATH (it is not shown, in case it is a secret)")
	}
	// A redirect would turn a POST into a GET, and tell another server the URL.
	return &endpoint{u, http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}, nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || (err == nil && n > 0)
}

// A statusError is an answer other than 2xx.
type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
}

// Do sends a request with the URL's login.
func (e *endpoint) Do(request *http.Request) (*http.Response, error) {
	if user := e.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := e.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		_ = response.Body.Close() // unread
		return nil, statusError(response.StatusCode)
	}
	return response, nil
}
