#define _GNU_SOURCE
#include "CSystem.h"

#include <netinet/udp.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

// What the kernel needs beside a message's bytes.
typedef struct {
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name;
    struct iovec vector;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
                                          CMSG_SPACE(sizeof(struct timespec))];
} envelope;

static struct in6_addr mapped(struct in_addr address) {
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address.s_addr}};
}

static struct mmsghdr header_for(const martlet_message *message, envelope *envelope) {
    envelope->vector = (struct iovec){message->bytes, message->length};
    return (struct mmsghdr){.msg_hdr = {.msg_name = &envelope->name,
                                        .msg_namelen = sizeof envelope->name,
                                        .msg_iov = &envelope->vector,
                                        .msg_iovlen = 1,
                                        .msg_control = envelope->control}};
}

static void read_control(struct msghdr *header, martlet_message *message, struct timespec now) {
    message->local = in6addr_any;
    message->waited_microseconds = 0;
    for (struct cmsghdr *item = CMSG_FIRSTHDR(header); item; item = CMSG_NXTHDR(header, item)) {
        const void *data = CMSG_DATA(item);
        if (item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_PKTINFO) {
            message->local = mapped(((const struct in_pktinfo *)data)->ipi_addr);
        } else if (item->cmsg_level == IPPROTO_IPV6 && item->cmsg_type == IPV6_PKTINFO) {
            message->local = ((const struct in6_pktinfo *)data)->ipi6_addr;
        } else if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_TIMESTAMPNS) {
            const struct timespec *then = data;
            message->waited_microseconds =
                (now.tv_sec - then->tv_sec) * 1000000 + (now.tv_nsec - then->tv_nsec) / 1000;
        }
    }
}

int martlet_receive_messages(int socket, martlet_message *messages, int count) {
    struct mmsghdr headers[MARTLET_BATCH];
    envelope envelopes[MARTLET_BATCH];
    if (count > MARTLET_BATCH) count = MARTLET_BATCH;
    for (int i = 0; i < count; i++) {
        headers[i] = header_for(&messages[i], &envelopes[i]);
        headers[i].msg_hdr.msg_controllen = sizeof envelopes[i].control;
    }
    int received = recvmmsg(socket, headers, count, MSG_DONTWAIT, NULL);
    if (received <= 0) return received;

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    for (int i = 0; i < received; i++) {
        const envelope *from = &envelopes[i];
        bool is_ipv6 = from->name.v6.sin6_family == AF_INET6;
        messages[i].length = headers[i].msg_hdr.msg_flags & MSG_TRUNC ? 0 : headers[i].msg_len;
        messages[i].remote = is_ipv6 ? from->name.v6.sin6_addr : mapped(from->name.v4.sin_addr);
        messages[i].remote_port = ntohs(is_ipv6 ? from->name.v6.sin6_port : from->name.v4.sin_port);
        read_control(&headers[i].msg_hdr, &messages[i], now);
    }
    return received;
}

static void add_control(struct msghdr *header, int level, int type, const void *data, size_t length) {
    struct cmsghdr *item = (struct cmsghdr *)((char *)header->msg_control + header->msg_controllen);
    *item = (struct cmsghdr){.cmsg_len = CMSG_LEN(length), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(item), data, length);
    header->msg_controllen += CMSG_SPACE(length);
}

int martlet_send_messages(int socket, bool is_ipv6, const martlet_message *messages, int count) {
    struct mmsghdr headers[MARTLET_BATCH];
    envelope envelopes[MARTLET_BATCH];
    if (count > MARTLET_BATCH) count = MARTLET_BATCH;
    for (int i = 0; i < count; i++) {
        const martlet_message *message = &messages[i];
        headers[i] = header_for(message, &envelopes[i]);
        struct msghdr *header = &headers[i].msg_hdr;
        bool names_source = !IN6_IS_ADDR_UNSPECIFIED(&message->local);
        if (is_ipv6) {
            envelopes[i].name.v6 = (struct sockaddr_in6){
                .sin6_family = AF_INET6, .sin6_port = htons(message->remote_port), .sin6_addr = message->remote};
            struct in6_pktinfo source = {.ipi6_addr = message->local};
            if (names_source) add_control(header, IPPROTO_IPV6, IPV6_PKTINFO, &source, sizeof source);
        } else {
            envelopes[i].name.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                                        .sin_port = htons(message->remote_port),
                                                        .sin_addr = {message->remote.s6_addr32[3]}};
            struct in_pktinfo source = {.ipi_spec_dst = {message->local.s6_addr32[3]}};
            if (names_source) add_control(header, IPPROTO_IP, IP_PKTINFO, &source, sizeof source);
        }
        if (message->segment_size) {
            add_control(header, SOL_UDP, UDP_SEGMENT, &message->segment_size, sizeof message->segment_size);
        }
    }
    return sendmmsg(socket, headers, count, MSG_DONTWAIT);
}
