/* The functions of libcurl that we call. */
#ifndef DEFERRED_CURL_H
#define DEFERRED_CURL_H

#include "deferred/function.h"

#include <curl/curl.h>

/* curl wraps these two in macros of its own. */
#undef curl_easy_getinfo
#undef curl_easy_setopt

#define curl_easy_cleanup DEFERRED(CURL, curl_easy_cleanup)
#define curl_easy_getinfo DEFERRED(CURL, curl_easy_getinfo)
#define curl_easy_header DEFERRED(CURL, curl_easy_header)
#define curl_easy_init DEFERRED(CURL, curl_easy_init)
#define curl_easy_setopt DEFERRED(CURL, curl_easy_setopt)
#define curl_easy_strerror DEFERRED(CURL, curl_easy_strerror)
#define curl_easy_unescape DEFERRED(CURL, curl_easy_unescape)
#define curl_free DEFERRED(CURL, curl_free)
#define curl_global_cleanup DEFERRED(CURL, curl_global_cleanup)
#define curl_global_init DEFERRED(CURL, curl_global_init)
#define curl_multi_add_handle DEFERRED(CURL, curl_multi_add_handle)
#define curl_multi_cleanup DEFERRED(CURL, curl_multi_cleanup)
#define curl_multi_info_read DEFERRED(CURL, curl_multi_info_read)
#define curl_multi_init DEFERRED(CURL, curl_multi_init)
#define curl_multi_perform DEFERRED(CURL, curl_multi_perform)
#define curl_multi_poll DEFERRED(CURL, curl_multi_poll)
#define curl_multi_remove_handle DEFERRED(CURL, curl_multi_remove_handle)
#define curl_multi_strerror DEFERRED(CURL, curl_multi_strerror)
#define curl_slist_append DEFERRED(CURL, curl_slist_append)
#define curl_slist_free_all DEFERRED(CURL, curl_slist_free_all)
#define curl_url DEFERRED(CURL, curl_url)
#define curl_url_cleanup DEFERRED(CURL, curl_url_cleanup)
#define curl_url_get DEFERRED(CURL, curl_url_get)
#define curl_url_set DEFERRED(CURL, curl_url_set)
#define curl_url_strerror DEFERRED(CURL, curl_url_strerror)

#endif
